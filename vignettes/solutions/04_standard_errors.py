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
# # Solutions to 4. How sure are we?

# %%
import os
from functools import partial

import numpy as np
import pandas as pd

import tsbss
from tsbss.simulate import ARMA, mixture

QUICK = "TSBSS_QUICK" in os.environ
sources = [ARMA(ar=[phi]) for phi in [0.8, 0.5, -0.3]]
A = np.array([[1.0, 0.5, 0.3], [0.2, 1.0, 0.4], [0.0, 0.6, 1.0]])
simulate = partial(
    tsbss.monte_carlo,
    methods={"SOBI": tsbss.sobi},
    repetitions=5 if QUICK else 500,
    rng=1,
    progress=False,
)

# %% [markdown]
# ## Exercise 1
#
# The limit is the covariance of $\sqrt{T} \hat A$, so we divide its standard errors by $\sqrt{T}$.

# %%
fit = tsbss.sobi(mixture(sources, n=2000, mixing=A, rng=1).x)
bootstrap = fit.ascov("bootstrap", n_resamples=20 if QUICK else 500, rng=1, progress=False)
limit = tsbss.limiting_covariance("sobi", sources, mixing=A)
pd.DataFrame(
    {
        "sandwich": fit.ascov().se_mixing[:, 0],
        "bootstrap": bootstrap.se_mixing[:, 0],
        "limit": limit.se_mixing[:, 0] / np.sqrt(2000),
    },
    index=fit.loadings.index,
).round(3)

# %% [markdown]
# The bootstrap is close to the limit. In this sample the sandwich is 10% to 25% below it. A
# standard error is an estimate too, with an error of its own. The intervals use a $t$ law to allow
# for that.
#
# ## Exercise 2


# %%
def rejects(fit, truth, channel):
    return fit.ascov().wald_test("S1", [channel], matrix="mixing").pvalue < 0.05


simulate(
    models={"AR(1)": partial(mixture, sources, mixing=A)},
    metrics={"size": partial(rejects, channel="X3"), "power": partial(rejects, channel="X2")},
    n=[250, 2000],
).summary()

# %% [markdown]
# At $T = 2000$ the size is close to 5%, and the power is near 80%. At $T = 250$ the test rejects a
# true zero about 9% of the time. So its power there, about 26%, is flattered too. With persistent
# sources and a few hundred observations, do not lean on a p-value near 0.05.
#
# ## Exercise 3

# %%
tied = [ARMA(ar=[phi]) for phi in [0.8, 0.8, -0.3]]
study = simulate(
    models={"tied": partial(mixture, tied, mixing=A)},
    metrics={
        "loading": lambda fit, truth: fit.mixing[0, 0],
        "se": lambda fit, truth: fit.ascov().se_mixing[0, 0],
        "flagged": lambda fit, truth: bool(fit.separability().groups),
    },
    n=[1000, 16_000],
)
study.table.groupby("n").agg(
    actual_sd=("loading", "std"), median_se=("se", "median"), flagged=("flagged", "mean")
).round(3)

# %% [markdown]
# Sixteen times the data should cut the spread to a quarter. It does not shrink at all, because the
# rotation within the tied pair is arbitrary. The typical reported error is only half the actual
# spread. The separability check flags a tie in 98% or more of the samples, so it comes first.
#
# ## Exercise 4
#
# Solve $T (p - 1) \cdot 0.02^2 = \text{limit}$ for $T$.

# %%
needed = round(limit.limiting_md2 / (2 * 0.02**2))
distances = simulate(models={"AR(1)": sources}, n=[needed]).table["md"]
print(f"T = {needed:,}: root mean square MD = {np.sqrt(np.mean(distances**2)):.4f}")
print(f"share of samples with MD above 0.02: {np.mean(distances > 0.02):.0%}")

# %% [markdown]
# The plan is met on average. It promises nothing for one sample: about a third are worse.
