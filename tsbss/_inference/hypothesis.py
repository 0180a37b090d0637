"""The result of one hypothesis test."""

from dataclasses import dataclass

import numpy as np

from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, format_pvalue
from tsbss._numerics.arrays import Array


@dataclass(frozen=True, repr=False)
class HypothesisTest(Summarised):
    """A test statistic with its degrees of freedom and p-value, and both hypotheses in words."""

    title: str
    null: str
    alternative: str
    statistic: float
    df: int | None
    """None for a bootstrap test."""
    pvalue: float
    n_resamples: int = 0
    n_failed: int = 0

    def summary(self) -> Summary:
        pvalue = format_pvalue(self.pvalue)
        relation = "" if pvalue.startswith("<") else "= "
        basis = f"{self.n_resamples} resamples" if self.df is None else f"df = {self.df}"
        if self.n_failed:
            basis += f" ({self.n_failed} failed and were left out)"
        facts = [
            f"statistic = {self.statistic:.5g}, {basis}, p-value {relation}{pvalue}",
            f"null hypothesis: {self.null}",
            f"alternative hypothesis: {self.alternative}",
        ]
        return Summary(self.title, facts)


def chi_square_pvalue(statistic: Array | float, df: Array | int) -> Array:
    """The upper tail, which stops at the smallest positive float and so is never 0."""
    from scipy.special import chdtrc

    return np.maximum(chdtrc(df, statistic), np.finfo(float).tiny)
