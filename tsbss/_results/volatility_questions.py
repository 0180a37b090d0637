"""A fit's methods for volatility and forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tsbss._core.errors import require_memory
from tsbss._core.layout import component_labels
from tsbss._core.options import Lags, check_integer
from tsbss._inference import dynamics
from tsbss._inference.dynamics import ALPHA, LAGS, Dynamics
from tsbss._inference.forecast import Forecast, forecast
from tsbss._inference.portmanteau import TestMethod
from tsbss._numerics.arrays import Array
from tsbss._results.arguments import check_flag
from tsbss._results.estimated import Estimated


class Ordering(NamedTuple):
    """The models of the shown components, in their order."""

    models: Sequence[Dynamics]
    has_garch: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VolatilityQuestions(Estimated):
    """Which components cluster in volatility, and what comes next?"""

    _ordering: Ordering | None = None

    def order_by_volatility(
        self,
        method: TestMethod = "robust",
        *,
        lags: Lags = LAGS,
        alpha: float = ALPHA,
        garch: bool = False,
    ) -> Self:
        """A new fit whose components come in decreasing order of volatility clustering.

        A component that `autocorrelation_test` rejects gets the ARMA model that BIC chooses. The
        order is that of the statistic of `volatility_test`, on the residuals. The new fit has the
        evidence in `volatility`, and the `residuals`. Its components are labelled S1, S2, ... anew,
        and its sources are still W (x - mean).

        Parameters
        ----------
        method : {"robust", "classical"}
            Of both tests. The classical order puts heavy tails ahead of mild clustering.
        lags : int or sequence of int
            Of both tests: all lags from 1 to this, or exactly these.
        alpha : float
            The level at which a component counts as autocorrelated, or as clustering.
        garch : bool
            Whether to add GARCH(1,1) estimates for the residuals that cluster.

        Examples
        --------
        >>> import tsbss
        >>> from tsbss.simulate import ARMA, GARCH, mixture
        >>> sources = [ARMA(ar=[0.8]), ARMA(ma=[-0.5], innovations=GARCH(0.1, 0.85))]
        >>> fit = tsbss.sobi(mixture(sources, n=3000, rng=1).x).order_by_volatility()
        >>> fit.volatility[["ar_order", "ma_order"]]
            ar_order  ma_order
        S1         0         1
        S2         1         0
        """
        garch = check_flag("garch", garch)
        models = dynamics.screen(self._shown_sources, lags, alpha, method)
        order = np.argsort([-model.volatility_statistic for model in models], kind="stable")
        models = [models[place] for place in order]
        if garch:
            models = dynamics.with_garch(models, self._components.sources.edges, self.labels)
        return replace(
            self,
            _shown=self._shown[order],
            _ordering=Ordering(models, garch),
            _details=self._details | {"ordered_by": "volatility"},
        )

    @property
    def volatility(self) -> pd.DataFrame:
        """Of a fit ordered by volatility: both tests and the ARMA order of each component.

        `former` is its label in the method's own order. With `garch=True` there are also omega,
        alpha and beta, which are NaN where the residuals do not cluster.
        """
        models, has_garch = self._ordered("volatility")
        table = dynamics.tabulate(models, garch=has_garch)
        table.insert(0, "former", np.take(component_labels(len(self._shown)), self._shown))
        return table

    @property
    def residuals(self) -> Any:
        """Of a fit ordered by volatility: the sources less their one-step ARMA predictions.

        The first few of each segment are scaled down to the variance of the rest.
        """
        return self._layout.restore(_residuals(self._ordered("residuals").models))

    def conditional_volatility(self) -> Any:
        """Each source's standard deviation given its past, in the container of the sources.

        It follows a GARCH(1,1) model where the ARMA residuals cluster, and is constant elsewhere.
        The tests are those of `order_by_volatility`, with its defaults if it was not called.

        Examples
        --------
        >>> import tsbss
        >>> tsbss.sobi(tsbss.datasets.factor_returns()).conditional_volatility().shape
        (1109, 3)
        """
        return self._layout.restore(self._volatilities(list(range(len(self._shown))))[1])

    def forecast(self, horizon: int, *, lags: Lags = LAGS, alpha: float = ALPHA) -> Forecast:
        """Forecast the channels by forecasting each component, and mixing the forecasts.

        Components are modelled as in `order_by_volatility(garch=True)`, all of them whatever
        `n_components` is, and are taken to be stationary and independent. The error of a component
        h steps ahead has variance v_h = Σ_j ψ_j² E σ²_(T+h-j), with ψ the weights of its ARMA model
        and σ² the variance of its shocks. The channels' errors have covariance A diag(v_h) A'.

        The forecasts start after the newest row of the last segment.

        Parameters
        ----------
        horizon : int
            The number of steps.
        lags, alpha
            Of the tests that decide on ARMA and GARCH, as in `order_by_volatility`.

        Examples
        --------
        >>> import tsbss
        >>> ahead = tsbss.sobi(tsbss.datasets.us_macro(), lags=4).forecast(4)
        >>> ahead.mean.shape, ahead.covariance.shape, str(ahead.index[0])
        ((4, 7), (4, 7, 7), '2009Q4')
        >>> list(ahead.conf_int().columns)
        ['mean', 'se', 'lower', 'upper']
        """
        horizon, full = check_integer("horizon", horizon), self._components
        require_memory(
            6 * horizon * len(full.mean),
            f"A forecast of {horizon:,} steps",
            "Use a shorter horizon.",
        )
        hidden = np.setdiff1d(np.arange(full.sources.p), self._shown)
        order = np.concatenate([self._shown, hidden])
        sources = self._sources_at(order)
        labels = component_labels(len(order))
        models = dynamics.with_garch(dynamics.screen(sources, lags, alpha), sources.edges, labels)
        outside = np.maximum(full.scales**2 - (full.mixing**2).sum(axis=1), 0)
        return forecast(
            models,
            sources,
            self._layout,
            horizon,
            mixing=full.mixing[:, order],
            mean=full.mean,
            remainder=outside * self._reduced,
        )

    def _ordered(self, name: str) -> Ordering:
        if self._ordering is None:
            raise AttributeError(
                f"{name} belongs to a fit that is ordered by volatility; use "
                f"fit.order_by_volatility().{name}."
            )
        return self._ordering

    def _volatilities(self, chosen: list[int]) -> tuple[Array, Array]:
        """The residuals of some of the shown components, and their conditional deviations."""
        if self._ordering is None:
            models = dynamics.screen(self._sources_at(self._shown[chosen]))
        else:
            models = [self._ordering.models[place] for place in chosen]
        labels = [self.labels[place] for place in chosen]
        models = dynamics.with_garch(models, self._components.sources.edges, labels)
        variances = [model.variance_model.variances[:-1] for model in models]
        return _residuals(models), np.sqrt(variances).T


def _residuals(models: Sequence[Dynamics]) -> Array:
    return np.transpose([model.arma.residuals for model in models])
