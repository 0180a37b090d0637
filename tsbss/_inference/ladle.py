"""The ladle estimate of the signal dimension."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tsbss._core.options import Seed, check_choice, check_integer, check_number
from tsbss._core.replicates import replicate
from tsbss._core.resampling import stationary_resample
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table
from tsbss._inference.dimension import estimate_dimension
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._numerics.minors import leading_minors_of_rotation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_NOISE_LEVEL = 0.001
_LONGEST_PLATEAU = 10


@dataclass(frozen=True, eq=False, repr=False)
class Ladle(Summarised):
    """The ladle criterion for k = 0, ..., p - 1 signals, and the estimate of q."""

    q: int
    variability: Array
    """How much the span of the first k directions varies between resamples."""
    scree: Array
    """The strength of component k + 1."""
    n_resamples: int
    n_failed: int

    @property
    def criterion(self) -> Array:
        """The sum of the two: high before q for the scree, and after it for the variability."""
        return read_only(self.variability + self.scree)

    def plot(self) -> "Figure":
        """The criterion and its two parts against k."""
        from tsbss._plots.dimension import plot_ladle

        return plot_ladle(self.variability, self.scree, self.q)

    def summary(self) -> Summary:
        p = len(self.scree)
        facts = [f"{self.n_resamples} stationary-bootstrap resamples"]
        if self.n_failed:
            facts[0] += f", of which {self.n_failed} failed and were left out"
        rows = [["k", "variability", "scree", "criterion"]]
        for k in range(min(p, self.q + 4)):
            parts = (self.variability[k], self.scree[k], self.criterion[k])
            rows.append([str(k), *(f"{part:.4f}" for part in parts)])
        least, notes = self.criterion.argmin(), []
        if self.q == p:
            notes.append(
                f"There is no noise subspace: the robust test rejects every q below {p} at level "
                f"{_NO_NOISE_LEVEL}. The criterion, which cannot reach {p}, is least at {least}."
            )
        elif self.q != least:
            notes.append(
                f"The criterion is lower at {least}, among unstable directions in which the "
                "robust test finds no signal."
            )
        title = f"Ladle estimate of the signal dimension: q = {self.q} of {p}"
        return Summary(title, facts, [Table("", rows)], notes)


def ladle(
    sources: Sample,
    strengths: Array,
    lags: Indices,
    refit: Callable[[Sample], Array],
    *,
    n_resamples: int,
    block_length: float,
    method: str,
    rng: Seed,
    n_jobs: int,
    progress: bool,
) -> Ladle:
    """`refit` gives the unmixing matrix of a sample, strongest row first."""
    check_choice("method", method, ("robust", "classical"))
    check_integer("n_resamples", n_resamples)
    check_number("block_length", block_length, 1, max(20, sources.n), closed=True)

    def instability(stream: np.random.Generator) -> Array:
        # The original directions of the sources are the coordinate axes, so B_k' B*_k is a minor.
        unmixing = refit(stationary_resample(sources, block_length, stream))
        return 1 - leading_minors_of_rotation(unmixing)

    draws = replicate(
        instability, n_resamples, rng=rng, n_jobs=n_jobs, progress=progress, label="Ladle"
    )
    mean_instability = np.mean(draws.values, axis=0)
    variability = mean_instability / (1 + mean_instability.sum())
    scree = strengths / (1 + strengths.sum())
    q = int((variability + scree).argmin())
    if method == "robust":
        # Testing p - 1 alone will not do: rotating many noises makes even the weakest look strong.
        tested = estimate_dimension(sources, lags, _NO_NOISE_LEVEL, "robust").q
        # Among many noises the criterion can dip again near p, beyond a long unstable plateau.
        plateau = (mean_instability > 0.5) & (np.arange(sources.p) > tested + 1)
        supported = ~plateau & (plateau.cumsum() < _LONGEST_PLATEAU)
        q = int(np.where(supported, variability + scree, np.inf).argmin())
        q = tested if tested == sources.p else q
    return Ladle(q, read_only(variability), read_only(scree), n_resamples, draws.n_failed)
