"""A fit's method for the stability of its components."""

from dataclasses import replace
from functools import partial
from typing import Literal, cast

import numpy as np

from tsbss._core.options import Seed, check_choice, check_integer, check_number
from tsbss._core.replicates import replicate
from tsbss._inference.bootstrap import Blocks
from tsbss._inference.stability import THRESHOLD, Stability, agreement
from tsbss._numerics.arrays import Array
from tsbss._results.arguments import check_belongs
from tsbss._results.estimated import Estimated
from tsbss._results.solution import Estimator


class StabilityQuestions(Estimated):
    """Would the components come out the same again?"""

    def stability(
        self,
        method: Literal["bootstrap", "restarts"] = "bootstrap",
        *,
        n_resamples: int = 100,
        threshold: float = THRESHOLD,
        block_length: int | None = None,
        rng: Seed = None,
        n_jobs: int = 1,
        progress: bool = True,
    ) -> Stability:
        """How well each component recurs when the method is run again.

        Each refit's filters are applied to the fitted data, and its components are matched one to
        one with this fit's. A component is stable if the correlation reaches the threshold in 95%
        of the refits. Components that the method cannot tell apart, such as two noises, are not.

        Parameters
        ----------
        method : {"bootstrap", "restarts"}
            Refit to resampled blocks, which shows whether other data would give the same
            components; or to the same data from random starts, which shows only whether the
            optimum is unique. For a method that uses changes over time, each block is drawn from
            near its own place.
        n_resamples : int
            The number of refits.
        threshold : float
            The correlation at which a component counts as found again.
        block_length : int, optional
            For the bootstrap. By default it grows with T and with the memory of the series.
        rng : int or numpy.random.Generator, optional
        n_jobs : int
            Threads, or -1 for all cores. The result does not depend on it.
        progress : bool
            Whether a run of more than two seconds shows a progress bar.

        Examples
        --------
        >>> import tsbss
        >>> from tsbss.simulate import ARMA, IID, mixture
        >>> x = mixture([ARMA(ar=[0.7]), ARMA(ar=[-0.5]), IID(), IID()], n=2000, rng=1).x
        >>> tsbss.sobi(x).stability(rng=1).stable
        ['S1', 'S2']
        """
        check_choice("method", method, ("bootstrap", "restarts"))
        check_integer("n_resamples", n_resamples, 2)
        check_number("threshold", threshold, 0, 1)
        check_belongs("block_length", block_length, method, "bootstrap")
        if method == "bootstrap":
            blocks = self._blocks(block_length)
            gain, block_length = partial(self._resampled_gain, blocks), blocks.length
        else:
            self._require_start()
            gain = partial(self._restarted_gain)
        sources, k = self._components.sources, len(self._shown)
        correlations = agreement(sources.values)
        order = np.append(self._shown, np.setdiff1d(np.arange(sources.p), self._shown))
        refits = replicate(
            lambda stream: correlations(gain(stream))[np.ix_(self._shown, order)],
            n_resamples,
            rng=rng,
            n_jobs=n_jobs,
            progress=progress,
            label="Stability",
        )
        leakage = sum(refit**2 for refit in refits.values) * (1 - np.eye(k, sources.p))
        return Stability(
            self._method.title,
            method,
            threshold,
            block_length,
            refits.n_failed,
            (*self.labels, *["one not kept"] * (sources.p - k)),
            np.array([refit.diagonal() for refit in refits.values]),
            leakage.argmax(axis=1),
        )

    def _blocks(self, length: int | None) -> Blocks:
        sources, local = self._components.sources, "non-stationarity" in self._method.uses
        return Blocks.of(sources, length, prewhiten=self._prewhitens, local=local)

    def _resampled_gain(self, blocks: Blocks, stream: np.random.Generator) -> Array:
        return self._refit_as_mixed(blocks.resample(stream))

    def _require_start(self) -> None:
        if "init" not in self._options or not isinstance(self._method, Estimator):
            raise ValueError(
                f'{self._method.title} takes no start, so it has no method="restarts". Use '
                'method="bootstrap".'
            )

    def _restarted_gain(self, stream: np.random.Generator) -> Array:
        sources, method = self._components.sources, cast(Estimator, self._method)
        # The Q of a Gaussian matrix is uniform but for signs, which do not matter.
        start = np.linalg.qr(stream.standard_normal((sources.p, sources.p))).Q.T
        start = start[: self._chosen.get("n_components")]
        if not method.equivariant:
            start = start @ np.linalg.inv(self._square_mixing)
        restarted = replace(method, solve=partial(method.solve, init=start))
        return replace(self, _method=restarted)._refit_as_mixed(sources)
