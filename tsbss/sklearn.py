"""Every method of one vector series as a scikit-learn transformer."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from tsbss._core.containers import as_pandas
from tsbss._core.containers.kinds import kind_of
from tsbss._core.options import check_choice, is_integer
from tsbss._methods import registered
from tsbss._numerics.arrays import Array
from tsbss._results.registry import REGISTRY
from tsbss._results.solution import Estimator

__all__ = ["BSSTransformer"]

_PREFIX = "options__"
_SHORT = 50  # rows: more than any method's default lags


class BSSTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Blind source separation as a step of a pipeline: from channels to sources S1, S2, ...

    `fit` takes the rows to be in time order, so split with `TimeSeriesSplit` and never shuffle.
    `transform` maps each row by itself.

    Parameters
    ----------
    estimator : str or function
        A method of one vector series, such as "sobi" or `tsbss.fastica`.
    options : dict, optional
        Its keyword arguments. Each is also a parameter of its own, such as `options__lags`.
        If X has too few rows for the default lags, they stop at half its length.

    Attributes
    ----------
    fit_ : Fit
        With `summary()`, standard errors and the rest.
    components_, mixing_, mean_ : array
        Its unmixing matrix, mixing matrix and mean, under the names of scikit-learn's FastICA.

    Examples
    --------
    >>> import tsbss
    >>> step = tsbss.sklearn.BSSTransformer("sobi", {"lags": 4, "n_components": 2})
    >>> sources = step.set_output(transform="pandas").fit_transform(tsbss.datasets.us_macro())
    >>> sources.shape, list(sources.columns)
    ((202, 2), ['S1', 'S2'])
    """

    def __init__(
        self,
        estimator: str | Callable[..., Any] = "sobi",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.options = options

    def fit(self, X: Any, y: Any = None) -> Self:
        """Separate X, with time in its rows. `y` is ignored."""
        method = _method(self.estimator)
        if not isinstance(self.options, Mapping | None):
            raise TypeError(f"options must be a dict, such as {{'lags': 4}}; got {self.options!r}.")
        table = _table(X, at_least=2)
        validate_data(self, table, skip_check_array=True)
        with self._naming_missing_values(table):
            self.fit_ = method.function(table, **_short_lags(method, len(table)) | self._options)
        self.components_, self.mixing_ = self.fit_.unmixing, self.fit_.mixing
        self.mean_, self._n_features_out = self.fit_.mean, len(self.components_)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Separate X, and give its sources."""
        return np.array(as_pandas(self.fit(X).fit_.sources))

    def transform(self, X: Any) -> Array:
        """The sources of X."""
        check_is_fitted(self)
        table = _table(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        with self._naming_missing_values(table):
            return np.require(as_pandas(self.fit_.transform(table)), requirements="W")

    def inverse_transform(self, X: Any) -> Array:
        """The channels that these sources would give."""
        check_is_fitted(self)
        return np.require(as_pandas(self.fit_.inverse_transform(_table(X))), requirements="W")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """S1, S2, ..."""
        super().get_feature_names_out(input_features)  # for its checks
        return np.array(self.fit_.labels, dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; if `deep`, with each given option as one."""
        nested = {f"{_PREFIX}{name}": value for name, value in self._options.items() if deep}
        return super().get_params(deep=False) | nested

    def set_params(self, **params: Any) -> Self:
        """Set parameters, or single options as `options__lags=4`."""
        nested = [name for name in params if name.startswith(_PREFIX)]
        options = {name.removeprefix(_PREFIX): params.pop(name) for name in nested}
        super().set_params(**params)
        if options:
            self.options = self._options | options
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._options.get("missing") == "skip"
        return tags

    @property
    def _options(self) -> dict[str, Any]:
        return dict(self.options) if isinstance(self.options, Mapping) else {}

    @contextmanager
    def _naming_missing_values(self, table: Any) -> Iterator[None]:
        """scikit-learn's own error for NaN and infinity, without a second pass over good data."""
        try:
            yield
        except ValueError:
            if isinstance(table, np.ndarray) and self._options.get("missing") != "skip":
                assert_all_finite(table, input_name="X")
            raise


def _method(estimator: Any) -> Estimator:
    record = REGISTRY.get(estimator) if isinstance(estimator, str) else None
    record = getattr(estimator, "estimator", record)
    if isinstance(record, Estimator):
        return record
    methods = {name: m for name, m in sorted(registered().items()) if isinstance(m, Estimator)}
    return methods[check_choice("estimator", estimator, methods)]


def _table(x: Any, at_least: int = 1) -> Any:
    """A frame as it is, since its dates give the order in time; anything else as an array."""
    if isinstance(x, pd.DataFrame) or kind_of(x) == "polars frame":
        return x
    if isinstance(x, np.ma.MaskedArray):
        x = np.ma.filled(x.astype(float), np.nan)
    is_plain = type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim == 2
    if is_plain and min(x.shape) >= at_least:
        return x
    limits = {"ensure_min_samples": at_least, "ensure_min_features": at_least}
    return check_array(x, ensure_all_finite=False, input_name="X", **limits)


def _short_lags(method: Estimator, n: int) -> dict[str, Any]:
    """scikit-learn requires a default estimator to fit ten rows."""
    lags = inspect.signature(method.function).parameters.get("lags") if n < _SHORT else None
    return {"lags": n // 2} if lags and is_integer(lags.default) and lags.default >= n else {}
