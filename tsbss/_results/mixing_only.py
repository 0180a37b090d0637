"""The result of a method that identifies the mixing, but cannot undo it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.inputs import Data, read_rows
from tsbss._core.layout import Layout, component_labels
from tsbss._core.options import Missing, check_choice
from tsbss._core.saving import Saveable
from tsbss._core.summary import Summary, Table, format_lags, format_list
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._numerics.metrics import best_match
from tsbss._results.wording import with_convergence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VAGUE = 5.0  # degrees; beyond this the linearisation behind a standard error fails


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MixingFit(Saveable):
    """The p x q mixing matrix of q sources of variance 1, and their autocovariances.

    There is no `unmixing` and there are no `sources`: for q > p, many paths of the sources give the
    same data. `linear_estimate` comes as near as one row of the data allows.

    Examples
    --------
    >>> import tsbss
    >>> fit = tsbss.sobium(tsbss.datasets.us_macro().iloc[:, :4], n_sources=5)
    >>> fit.loadings.shape, fit.autocovariances.shape
    ((4, 5), (12, 5))
    """

    method: str
    """The route that was taken."""
    converged: bool
    n_iter: int
    misfit: float
    """The share of the white autocovariances' sum of squares that the model leaves."""
    _mixing: Array
    _filters: Array
    _lags: Indices
    _autocovariances: Array
    _errors: Array
    _scales: Array
    _mean: Array
    _n: int
    _rank: int
    _layout: Layout
    _missing: Missing

    @property
    def mixing(self) -> Array:
        """A, p x q: a column is the pattern that one source leaves in the channels."""
        return read_only(self._mixing)

    A = mixing

    @property
    def loadings(self) -> pd.DataFrame:
        """The mixing matrix with the labels of the channels and sources."""
        return pd.DataFrame(self._mixing, self.channels, self.labels, copy=True)

    @property
    def autocovariances(self) -> pd.DataFrame:
        """Of each source at each lag; at variance 1, they are its autocorrelations."""
        lags = pd.Index(self._lags, name="lag", copy=True)
        return pd.DataFrame(self._autocovariances, lags, self.labels, copy=True)

    @property
    def strengths(self) -> Array:
        """Each source's sum of squared autocorrelations at the positive lags; largest first."""
        return read_only((self._autocovariances[self._lags > 0] ** 2).sum(axis=0))

    @property
    def se_angles(self) -> Array:
        """Each column's estimated root mean squared angle to the truth, in degrees.

        The angles are among the standardised channels, and the errors are those of the
        least-squares fit. Above 5 degrees they say only that the column is poorly determined.
        """
        return read_only(self._errors)

    @property
    def recoverable(self) -> Array:
        """The share of each source's variance that `linear_estimate` recovers: a' Σ⁻¹ a.

        Under the model the shares add up to the smaller of p and q.
        """
        return read_only(np.minimum(np.vecdot(self._filters, self._mixing.T), 1))

    @property
    def mean(self) -> Array:
        """The channels' means."""
        return read_only(self._mean)

    @property
    def labels(self) -> list[str]:
        """S1, S2, ..."""
        return component_labels(len(self._errors))

    @property
    def channels(self) -> list[Hashable]:
        """The data's column names, or X1, X2, ... for an array."""
        return self._layout.channels

    def linear_estimate(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The sources' least-squares regression on the channels, A' Σ⁻¹ (x - mean), row by row.

        For q > p this is no separation: each column holds other sources too, and its variance is
        only the `recoverable` share. A frame's columns are matched by name.
        """
        columns, width = self._layout.columns, len(self._mean)
        rows, layout = read_rows(
            x, missing or self._missing, name="x", columns=columns, width=width
        )
        return layout.restore((rows - self._mean) @ self._filters.T)

    def angles(self, mixing: ArrayLike) -> Array:
        """For each column of the true mixing matrix, the angle in degrees to its estimate.

        Columns are matched one to one so that the angles have the least sum. Signs and lengths do
        not matter, but the channels' units do.
        """
        truth = np.asarray(mixing, dtype=float)
        if truth.shape != self._mixing.shape or not (
            np.isfinite(truth).all() and truth.any(0).all()
        ):
            raise ValueError(
                f"mixing must be a finite matrix of shape {self._mixing.shape} with no column of "
                f"zeros; got shape {truth.shape}."
            )
        true, fitted = (a / np.linalg.norm(a, axis=0) for a in (truth, self._mixing))
        angles = np.degrees(np.arccos(np.minimum(np.abs(true.T @ fitted), 1)))
        return angles[np.arange(len(angles)), best_match(-angles)]

    def summary(self) -> Summary:
        """The mixing matrix, its precision, and what can and cannot be recovered of the sources.

        It prints as text and has `as_html()` and `as_latex()`.
        """
        columns = {
            "strength": [f"{value:#.4g}" for value in self.strengths],
            "error (degrees)": [f"{value:.1f}" for value in self._errors],
            "recoverable": [f"{value:.0%}" for value in self.recoverable],
        }
        rows = [["", *columns], *map(list, zip(self._marked, *columns.values(), strict=True))]
        note = (
            "An error is the root mean squared angle of a column of the standardised channels. "
            "Recoverable is the share of a source's variance that linear_estimate(x) recovers."
        )
        return self._report([Table("Sources", rows)], [note])

    def __repr__(self) -> str:
        return self._report([], []).as_text()

    def plot(self, kind: Literal["loadings", "autocovariances"] = "loadings") -> "Figure":
        """Plot the "loadings" of the standardised channels, or the sources' "autocovariances"."""
        from tsbss._plots.components import plot_loadings
        from tsbss._plots.fitted_lags import plot_fitted_lags

        title = f"SOBIUM {check_choice('kind', kind, ('loadings', 'autocovariances'))}"
        if kind == "autocovariances":
            return plot_fitted_lags(self.autocovariances.sort_index(), title)
        standardised = self._mixing / np.where(self._scales > 0, self._scales, 1)[:, None]
        return plot_loadings(standardised, self.channels, self.labels, title)

    @property
    def _marked(self) -> list[str]:
        return [label + "*" * bool(self._errors[j] > VAGUE) for j, label in enumerate(self.labels)]

    def _report(self, tables: list[Table], notes: list[str]) -> Summary:
        p, q = self._mixing.shape
        size = f"{self._n:,} observations of {p} channels; {q} sources; misfit {self.misfit:.2%}"
        facts = with_convergence(size, self.converged, self.n_iter)
        rows = [["", *self._marked]]
        for channel, values in zip(self.channels, self._mixing, strict=True):
            rows.append([str(channel), *(f"{value:#.4g}" for value in values)])
        if q > self._rank:
            notes = [
                *notes,
                "The mixing columns and the sources' autocovariances are estimated, up to order "
                "and sign. The sources themselves are not: they outnumber the channels, so no "
                "filter separates them.",
            ]
        if vague := [label[:-1] for label in self._marked if label.endswith("*")]:
            notes = [
                *notes,
                f"* These data do not identify {format_list(vague)} to within {VAGUE:g} degrees, "
                "and the errors may be far larger than estimated. Either n_sources is too large, "
                "some sources have similar autocorrelations or columns, or x is too short.",
            ]
        title = f"SOBIUM ({self.method}; {format_lags(self._lags)})"
        return Summary(title, facts, [*tables, Table("Mixing matrix", rows)], notes)
