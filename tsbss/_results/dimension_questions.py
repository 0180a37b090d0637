"""A fit's methods for the signal dimension q."""

from typing import Literal, get_args

from tsbss._core.options import Seed, check_choice
from tsbss._core.replicates import root_entropy
from tsbss._core.resampling import NoiseScheme
from tsbss._core.summed import SourceMoments, refuse_without_sources
from tsbss._inference import dimension, ladle
from tsbss._inference.hypothesis import HypothesisTest
from tsbss._inference.noise_bootstrap import NoiseBootstrap
from tsbss._numerics.arrays import Indices
from tsbss._results.arguments import check_belongs
from tsbss._results.estimated import Estimated


class DimensionQuestions(Estimated):
    """How many components are autocorrelated?"""

    def dimension_test(
        self,
        q: int,
        method: dimension.TestMethod = "robust",
        *,
        scheme: NoiseScheme | None = None,
        n_resamples: int = 200,
        rng: Seed = None,
        n_jobs: int = 1,
        progress: bool = True,
    ) -> HypothesisTest:
        """Test that there are only q autocorrelated components, and the rest are white noise.

        The robust and classical statistics sum the squared autocovariances among the p - q weakest
        components over the fit's K lags, and are chi-square with K (p - q) (p - q + 1) / 2 degrees
        of freedom. With many channels they reject a q above the true one far too often, as the fit
        rotates the noise to look as autocorrelated as it can; so test upward from 0, as
        `estimate_dimension` does, or use the bootstrap.

        The bootstrap statistic is the sum of squared autocorrelations of a component, averaged
        over the p - q weakest. Each resample keeps the q signals, draws the noise anew and is
        refitted. The p-value is (1 + resamples with at least the observed value) / (1 + resamples).

        Parameters
        ----------
        q : int
            The number of signals under the null hypothesis, from 0 to p - 1.
        method : {"robust", "classical", "bootstrap"}
            The robust test divides each square by its own estimated variance. The classical test
            takes the variance of independent noise, and rejects far too often if the noise
            clusters in volatility. The options below belong to the bootstrap.
        scheme : {"sign-flip", "gaussian", "pooled", "columns", "rows"}, optional
            The default, "sign-flip", multiplies the noise at each time by a random sign, and so
            keeps its volatility. The others are the published schemes, which assume noise that is
            independent over time: draw it from N(0, 1), from all its values pooled, from each
            component's own values, or as whole rows.
        n_resamples : int
        rng : int or numpy.random.Generator, optional
        n_jobs : int
            Threads, or -1 for all cores. The result does not depend on it.
        progress : bool
            Whether a run of more than two seconds shows a progress bar.

        Examples
        --------
        >>> import tsbss
        >>> fit = tsbss.sobi(tsbss.datasets.us_macro(), lags=4)
        >>> fit.dimension_test(3).df
        40
        >>> fit.dimension_test(0, "bootstrap", rng=1).pvalue == 1 / 201
        True
        """
        lags = self._tested_lags("dimension_test")
        test = self._test(method, scheme, n_resamples, rng, n_jobs, progress)
        return dimension.dimension_test(self._components.sources, lags, q, test)

    def estimate_dimension(
        self,
        alpha: float = 0.05,
        *,
        method: dimension.TestMethod | None = None,
        search: dimension.Search = "forward",
        scheme: NoiseScheme | None = None,
        n_resamples: int = 200,
        rng: Seed = None,
        n_jobs: int = 1,
        progress: bool = True,
    ) -> dimension.DimensionEstimate:
        """Estimate q, from 0 to p, by successive calls of `dimension_test` on this one fit.

        Parameters
        ----------
        alpha : float
            The level of each test.
        method : {"robust", "classical", "bootstrap"}, optional
            By default "robust" for the forward search, and "bootstrap" for the other two. They try
            values above the true q, which the asymptotic tests reject far too often.

            For the same reason one chance rejection could carry a forward search far. So while ten
            or more components remain, a robust rejection with a p-value above 1e-6 counts only if
            the statistic falls by more than its degrees of freedom do from q to q + 1. The
            printout says if this mattered.
        search : {"forward", "backward", "bisection"}
            The first of 0, 1, ... that is not rejected; one more than the first of p - 1, p - 2,
            ... that is rejected; or halving the range, which takes about log2(p) tests.
        scheme, n_resamples, rng, n_jobs, progress
            For the bootstrap, as in `dimension_test`.

        Examples
        --------
        >>> import tsbss
        >>> from tsbss.simulate import ARMA, IID, mixture
        >>> x = mixture([ARMA(ar=[0.7]), ARMA(ma=[-0.5]), IID(), IID()], n=2000, rng=1).x
        >>> tsbss.sobi(x).estimate_dimension().q
        2
        >>> tsbss.sobi(x).estimate_dimension(search="bisection", rng=1).tested
        (2, 1)
        """
        lags = self._tested_lags("estimate_dimension")
        if method is None:
            method = "robust" if search == "forward" else "bootstrap"
        test = self._test(method, scheme, n_resamples, rng, n_jobs, progress)
        return dimension.estimate_dimension(self._components.sources, lags, alpha, test, search)

    def ladle(
        self,
        n_resamples: int = 200,
        *,
        block_length: float = 20,
        method: Literal["robust", "classical"] = "robust",
        rng: Seed = None,
        n_jobs: int = 1,
        progress: bool = True,
    ) -> ladle.Ladle:
        """Estimate q as the k at which the strengths have fallen and the directions still hold.

        With B_k the first k directions and B*_k those of a refit to a stationary-bootstrap sample,
        f(k) is the mean of 1 - |det B_k' B*_k|. The criterion is f(k) / (1 + Σ f) plus the strength
        of component k + 1 over (1 + Σ strengths), for every k from 0 to p - 1.

        Parameters
        ----------
        n_resamples : int
        block_length : float
            The mean length of the resampled blocks.
        method : {"robust", "classical"}
            The criterion cannot reach k = p. So by default q is p if the robust test rejects
            every q below p at level 0.001. Where that test finds no signal, a k with f(k) above ½
            is passed over, and ten such end the search; the printout says if this mattered.
            "classical" gives the criterion's minimiser alone.
        rng : int or numpy.random.Generator, optional
        n_jobs : int
            Threads, or -1 for all cores. The result does not depend on it.
        progress : bool
            Whether a run of more than two seconds shows a progress bar.

        Examples
        --------
        >>> import tsbss
        >>> from tsbss.simulate import ARMA, IID, mixture
        >>> x = mixture([ARMA(ar=[0.7]), ARMA(ma=[-0.5]), IID(), IID()], n=2000, rng=1).x
        >>> tsbss.sobi(x).ladle(rng=1).q
        2
        """
        return ladle.ladle(
            self._components.sources,
            self._components.strengths,
            self._tested_lags("ladle"),
            self._refit,
            n_resamples=n_resamples,
            block_length=block_length,
            method=method,
            rng=rng,
            n_jobs=n_jobs,
            progress=progress,
        )

    def _tested_lags(self, question: str) -> Indices:
        if self._options.get("whitening") == "lagged":
            raise ValueError(
                f'{question} needs the noise components, which a fit with whitening="lagged" '
                "leaves out. Ask it of a fit with the default whitening: q is the same."
            )
        return self._second_order(question).lags

    def _test(
        self,
        method: str,
        scheme: str | None,
        n_resamples: int,
        rng: Seed,
        n_jobs: int,
        progress: bool,
    ) -> str | NoiseBootstrap:
        check_choice("method", method, get_args(dimension.TestMethod))
        if method != "classical" and isinstance(self._components.sources, SourceMoments):
            refuse_without_sources(
                f"The {method} test",
                'Pass method="classical", which holds if the noise does not cluster in volatility.',
            )
        if method == "bootstrap":
            scheme = "sign-flip" if scheme is None else scheme
            seed = root_entropy(rng)
            return NoiseBootstrap(self._refit, scheme, n_resamples, seed, n_jobs, progress)
        check_belongs("scheme", scheme, method, "bootstrap")
        return method
