"""A fit's methods for the uncertainty of its matrices."""

from typing import Literal, get_args

import numpy as np

from tsbss._core.options import Seed, check_choice
from tsbss._inference import error_estimates
from tsbss._inference.bootstrap import bootstrap_error
from tsbss._inference.covariance import Covariance
from tsbss._inference.separability import Separability
from tsbss._numerics.threads import threads_for
from tsbss._results.arguments import check_belongs
from tsbss._results.estimated import Estimated
from tsbss._theory.equations import IIDTheory
from tsbss._theory.second_order import SecondOrder

ErrorMethod = Literal["sandwich", "gaussian", "linear", "iid", "bootstrap"]

_RESAMPLES = 200


class CovarianceQuestions(Estimated):
    """How sure are we of W and A?"""

    def ascov(
        self,
        method: ErrorMethod = "sandwich",
        *,
        max_lag: int | None = None,
        n_resamples: int | None = None,
        block_length: int | None = None,
        rng: Seed = None,
        n_jobs: int = 1,
        progress: bool = True,
    ) -> Covariance:
        """The asymptotic covariance of the unmixing and mixing matrices.

        It means little for components that `separability` says cannot be told apart.

        Parameters
        ----------
        method : {"sandwich", "gaussian", "linear", "iid", "bootstrap"}
            The sandwich estimates the long-run covariance of the method's estimating equations. It
            stays valid under heavy tails and volatility clustering. Second-order methods have two
            closed forms, steadier if their model holds and too small under volatility clustering:
            "gaussian" for Gaussian linear processes, and "linear" for innovations of any law that
            are independent over time. FOBI, JADE and FastICA have "iid", for observations that are
            independent over time. The bootstrap needs no theory. It resamples blocks of the
            residuals of an autoregression of each source, rebuilds the sources, refits, and
            matches the components in order and sign.
        max_lag : int, optional
            For "gaussian", autocorrelations beyond this lag count as 0. By default each source
            gets its own lag, by AIC, and beyond it they decay as those of an autoregression.
        n_resamples : int, optional
            For the bootstrap; 200 by default.
        block_length : int, optional
            For the bootstrap. By default it grows with the memory of the squared residuals.
        rng : int or numpy.random.Generator, optional
        n_jobs : int
            The bootstrap's threads, or -1 for all cores. The result does not depend on it.
        progress : bool
            Whether a bootstrap of more than two seconds shows a progress bar.

        Examples
        --------
        >>> import tsbss
        >>> errors = tsbss.sobi(tsbss.datasets.us_macro(), lags=4).ascov()
        >>> list(errors.conf_int().columns)
        ['estimate', 'se', 'lower', 'upper']
        >>> errors.wald_test("S1", ["cpi"]).pvalue < 0.01
        True
        """
        check_choice("method", method, get_args(ErrorMethod))
        check_belongs("max_lag", max_lag, method, "gaussian")
        check_belongs("n_resamples", n_resamples, method, "bootstrap")
        check_belongs("block_length", block_length, method, "bootstrap")
        self._refuse_if_non_stationary()
        if method == "bootstrap":
            count = _RESAMPLES if n_resamples is None else n_resamples
            return self._bootstrap(count, block_length, rng, n_jobs, progress)
        with threads_for(self._components.sources.values.size):
            return self._asymptotic(method, max_lag)

    def separability(self, errors: Covariance | None = None) -> Separability:
        """For each pair of components, how well the data tell them apart.

        The p-value tests that the two sources are alike in all that the method looks at, in which
        case any rotation of them fits as well. The leakage says how much of one to expect in the
        estimate of the other.

        Parameters
        ----------
        errors : Covariance, optional
            A result of this fit's `ascov`, for the leakage; the sandwich by default. A method with
            no theory needs the bootstrap's.

        Examples
        --------
        >>> import tsbss
        >>> from tsbss.simulate import ARMA, IID, mixture
        >>> x = mixture([ARMA(ar=[0.7]), ARMA(ar=[-0.5]), IID(), IID()], n=2000, rng=1).x
        >>> tsbss.sobi(x).separability().groups
        [['S3', 'S4']]
        """
        self._refuse_if_non_stationary()
        if errors is None:
            if self._theory is None:
                raise ValueError(
                    f"{self._method.title} has no asymptotic theory. Use "
                    'fit.separability(fit.ascov(method="bootstrap")).'
                )
            errors = self.ascov()
        elif not isinstance(errors, Covariance):
            raise TypeError(f"errors must be a result of fit.ascov(); got {errors!r}.")
        elif not np.array_equal(errors._estimate.unmixing[errors._estimate.shown], self.unmixing):
            raise ValueError("errors must come from this fit's ascov(); got those of another.")
        return Separability(errors, self._tie_pvalues)

    def _refuse_if_non_stationary(self) -> None:
        if "non-stationarity" in self._method.uses:
            raise ValueError(
                f"{self._method.title} has no standard errors: it separates by changes over time, "
                "which resampling blocks would destroy. Its summary() reports any ties."
            )

    def _asymptotic(self, method: str, max_lag: int | None) -> Covariance:
        sources, theory, title = self._components.sources, self._theory, self._method.title
        if theory is None:
            raise ValueError(
                f'{title} has no asymptotic theory. Use ascov(method="bootstrap") instead.'
            )
        if method == "sandwich":
            sandwich = error_estimates.sandwich_error(theory, sources)
            return Covariance(method, sources.n, sandwich, self._estimate)
        if method == "iid":
            if not isinstance(theory, IIDTheory):
                raise ValueError(
                    f'ascov(method="iid") belongs to FOBI, JADE and FastICA; this is {title}. Use '
                    'method="sandwich" or "bootstrap".'
                )
            return Covariance(method, sources.n, theory.iid_error(sources), self._estimate)
        if not isinstance(theory, SecondOrder):
            raise ValueError(
                f'ascov(method="{method}") belongs to fits of the autocorrelations alone, and '
                f'{title} is not one. Use method="sandwich" or "bootstrap".'
            )
        if method == "gaussian":
            error, max_lag = error_estimates.gaussian_error(theory, sources, max_lag)
        else:
            error, max_lag = error_estimates.linear_error(theory, sources)
        return Covariance(method, sources.n, error, self._estimate, max_lag=max_lag)

    def _bootstrap(
        self, n_resamples: int, block_length: int | None, rng: Seed, n_jobs: int, progress: bool
    ) -> Covariance:
        sources = self._components.sources
        error, length, n_failed = bootstrap_error(
            sources,
            self._refit_as_mixed,
            prewhiten=self._prewhitens,
            n_resamples=n_resamples,
            block_length=block_length,
            rng=rng,
            n_jobs=n_jobs,
            progress=progress,
        )
        note = f"{n_resamples} resamples of blocks of {length} residuals"
        note += f", of which {n_failed} failed and were left out." if n_failed else "."
        return Covariance(
            "bootstrap",
            sources.n,
            error,
            self._estimate,
            block_length=length,
            n_failed=n_failed,
            _notes=(note,),
        )
