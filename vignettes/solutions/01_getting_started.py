# ---
# jupyter:
#   jupytext:
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Solutions to 1. Getting started

# %%
import numpy as np
import pandas as pd

import tsbss

x = tsbss.datasets.us_macro()
fit = tsbss.sobi(x)

# %% [markdown]
# ## Exercise 1
#
# We correlate each method's first component before and after a change of units.

# %%
changes = {
    "investment times 100": x.assign(realinv=100 * x["realinv"]),
    "investment over 100": x.assign(realinv=x["realinv"] / 100),
}
pd.DataFrame(
    {
        name: {
            change: method(x).sources["S1"].corr(method(rescaled).sources["S1"])
            for change, rescaled in changes.items()
        }
        for name, method in {"SOBI": tsbss.sobi, "PCA": tsbss.pca}.items()
    }
).round(3)

# %% [markdown]
# SOBI does not change. New units multiply $x_t$ by an invertible matrix, and the model absorbs that
# into $A$. PCA follows variance. Investment already varies most, so inflating it changes little.
# Shrinking it gives a different first component altogether.
#
# ## Exercise 2

# %%
rows = {}
for lags in [1, 2, 4, 8, 12]:
    other = tsbss.sobi(x, lags=lags)
    rows[lags] = {
        "correlation with S1": other.sources["S1"].corr(fit.sources["S1"]),
        "q": other.estimate_dimension().q,
        "S1 stands apart": not any("S1" in group for group in other.separability().groups),
    }
pd.DataFrame.from_dict(rows, orient="index").rename_axis("lags").round(3)

# %% [markdown]
# The series S1 hardly changes. The estimate of $q$ runs from 3 to 6. S1 is shown to stand apart
# only with 12 lags, because its long memory is what sets it apart. A report should state the
# lags, and say which conclusions depend on them.
#
# ## Exercise 3

# %%
early = tsbss.sobi(x.loc[:"1983"])
later = early.transform(x.loc["1984":])
later.corrwith(fit.sources.loc["1984":]).abs().round(2)

# %% [markdown]
# S1 and S2 carry over well to years that the early fit never saw. The other components do not, as
# the stars in the summary warned. The check is a mild one, since the full fit uses the early years
# too.
#
# ## Exercise 4
#
# Shuffling keeps the covariance matrix and destroys the order in time. So the true $q$ is 0.

# %%
rng = np.random.default_rng(1)
shuffled = tsbss.sobi(rng.permutation(x.to_numpy()))
print(shuffled.strengths.round(2), "against", fit.strengths.round(2))
shuffled.estimate_dimension()

# %% [markdown]
# The test finds no signal. Still SOBI returns seven components, with positive strengths, in order.
# It always does. A method's output is no evidence that there was anything to find.
