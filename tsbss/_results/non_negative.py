"""The fit of a non-negative factorisation, whose sources are no linear function of the data."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.containers.mne_recordings import written_into
from tsbss._core.inputs import Data
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, Selection, check_positions
from tsbss._core.sample import Sample
from tsbss._core.summary import Summary
from tsbss._inference.bootstrap import Blocks
from tsbss._inference.covariance import MOST_PRINTED
from tsbss._numerics import metrics
from tsbss._numerics.arrays import Array
from tsbss._numerics.non_negative import non_negative_factors, non_negative_weights
from tsbss._results import figures, report
from tsbss._results.arguments import keep_or_drop
from tsbss._results.fit import Fit
from tsbss._results.solution import require_converged
from tsbss._results.wording import table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def require_non_negative(values: Array, layout: Layout, slack: Array | float = 0.0) -> None:
    if len(values) and (values.min(axis=0) < -slack).any():
        row, column = np.argwhere(values < -slack)[0]
        place = row if layout.complete is None else np.flatnonzero(layout.complete)[row]
        raise ValueError(
            f"NMF needs x to be non-negative; got {values[row, column]:.4g} at "
            f"{layout.locate(int(place))}, {layout.describe_channel(int(column))}. Pass data that "
            "have not been centred, or use pca or fastica."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NonNegativeFit(Fit):
    """x ≈ A s, with A and s non-negative. Nothing is centred, so `mean` is 0."""

    _data: Array

    @property
    def unmixing(self) -> Array:
        """Refused: there is none."""
        raise AttributeError(
            "NMF has no unmixing matrix: its sources are found by non-negative least squares. "
            "Use mixing, or transform(x) for the sources of new data."
        )

    W = unmixing

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The non-negative sources that come nearest to each row of new data."""
        _, sources, layout = self._decomposed(x, missing)
        return layout.restore(sources)

    def reconstruct(
        self,
        x: Data | None = None,
        *,
        keep: Selection | None = None,
        drop: Selection | None = None,
        missing: Missing | None = None,
    ) -> Any:
        """The fitted data, or `x`, rebuilt from the components to `keep`, or less those to `drop`.

        Dropping subtracts, so whatever the model does not explain stays in.
        """
        name, selection = keep_or_drop(keep, drop, self.labels)
        chosen = check_positions(name, selection, self.labels)
        fitted = self._data, self._components.sources.values, self._layout
        values, sources, layout = fitted if x is None else self._decomposed(x, missing)
        part = sources[:, chosen] @ self.mixing[:, chosen].T
        rebuilt = part if drop is None else values - part
        return written_into(x, layout.restore(rebuilt, self._columns))

    def md_index(self, mixing: ArrayLike) -> float:
        """The minimum distance index of the pseudo-inverse of A against the true mixing matrix."""
        return metrics.md_index(self._components.unmixing, mixing)

    def summary(self) -> Summary:
        """The components and their patterns. It has `as_html()` and `as_latex()`."""
        columns = {
            "strength": [f"{value:#.4g}" for value in self.strengths],
            "variance": [f"{share:.1%}" for share in self.explained_variance],
        }
        error = np.linalg.norm(self._data - self._components.sources.values @ self.mixing.T)
        note = (
            f"The residual is {error / np.linalg.norm(self._data):.1%} of the data in norm. The "
            "sources may be correlated, so their variances need not add up, and other factors "
            "may fit as well: see stability()."
        )
        tables = [
            table_of("Components", pd.DataFrame(columns, self.labels)),
            table_of("Mixing matrix, transposed", self.loadings.T.map("{:.4g}".format)),
        ]
        return Summary(report.title_of(self), report.facts_of(self), tables, [note])

    def __repr__(self) -> str:
        whole = self.summary()
        shown = whole.tables[: 1 + (len(self.channels) <= MOST_PRINTED)]
        return Summary(whole.title, whole.facts, shown).as_text()

    def plot(
        self, kind: figures.Kind = "sources", *, components: Selection | None = None
    ) -> "Figure":
        """Plot the "sources", their "autocorrelations", the "loadings" or the "strengths"."""
        if kind != "autocorrelations":
            return figures.draw(self, kind, components)
        sources = self._components.sources
        centred = Sample.centring(sources.values.copy(order="F"), sources.edges)
        twin = replace(self, _components=self._components._replace(sources=centred))
        return figures.draw(twin, kind, components)

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        """Refused: this needs an unmixing matrix and centred, uncorrelated sources."""
        raise ValueError(
            "NMF has no unmixing matrix and its sources are neither centred nor uncorrelated, so "
            "it has no standard errors, volatilities or forecasts. See stability(), or fit sobi."
        )

    ascov = separability = order_by_volatility = forecast = _volatilities = _refuse

    def _decomposed(self, x: Data, missing: Missing | None) -> tuple[Array, Array, Layout]:
        values, layout = self._read_channels(x, missing)
        require_non_negative(values, layout)
        return values, non_negative_weights(values, self.mixing), layout

    def _blocks(self, length: int | None) -> Blocks:
        """Of the data, since the sources alone lack the residual."""
        data = Sample.centring(self._data.copy(order="F"), self._components.sources.edges)
        return Blocks.of(data, length, prewhiten=False)

    def _resampled_gain(self, blocks: Blocks, stream: np.random.Generator) -> Array:
        resample = blocks.resample(stream)
        rows = resample.values + (resample.mean + self._data.mean(axis=0))
        return self._gain(np.maximum(rows, 0), None)

    def _restarted_gain(self, stream: np.random.Generator) -> Array:
        return self._gain(self._data, int(stream.integers(2**32)))

    def _require_start(self) -> None:
        """There always is one."""

    def _gain(self, rows: Array, seed: int | None) -> Array:
        tol, max_iter = self._options["tol"], self._options["max_iter"]
        _, patterns, n_iter = non_negative_factors(rows, len(self.labels), tol, max_iter, seed)
        require_converged("NMF", n_iter < max_iter)
        return np.linalg.pinv(patterns) @ self.mixing
