"""The analysis object that the methods for images and volumes return."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from tsbss._core.cells import Shape, format_shape
from tsbss._core.grid import Grid, read_pixels
from tsbss._core.inputs import Data
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, Selection, check_choice, check_integer, check_positions
from tsbss._core.summary import Summary, Table, format_list
from tsbss._inference import block_ties
from tsbss._inference.covariance import MOST_PRINTED, unmixing_table
from tsbss._inference.ties import tied_groups
from tsbss._numerics.arrays import Array, read_only
from tsbss._numerics.signs import spatial_signs
from tsbss._results import figures
from tsbss._results.estimated import Estimated
from tsbss._results.wording import with_convergence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = Literal["sources", "loadings", "strengths"]

_BACKGROUND = 0.01  # the share of pixels from which one repeated value is worth a note


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImageFit(Estimated):
    """A separation of the channels of an image or volume. It never changes.

    It has the matrices and maps of a `Fit`. Sources and reconstructions have the image's shape,
    with components or channels along the last axis, and NaN at the pixels that were left out.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import RandomField, image_mixture
    >>> fields = [RandomField([0.9, 0.2]), RandomField([0.2, 0.9]), RandomField([0, 0])]
    >>> fit = tsbss.md_sobi(image_mixture(fields, (48, 64), rng=1).x)
    >>> fit.sources.shape, fit.reconstruct(drop="S3").shape
    ((48, 64, 3), (48, 64, 3))
    """

    _shape: Shape

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The sources of a new image, of any size. `missing` is by default as in the fit."""
        values, layout, shape = self._read_image(x, missing, "x", len(self.mean))
        return _as_image(layout, (values - self.mean) @ self.unmixing.T, shape)

    def inverse_transform(self, s: Data, *, missing: Missing | None = None) -> Any:
        """The image that these sources would give: mean + A s."""
        values, layout, shape = self._read_image(s, missing, "s", len(self.labels))
        return _as_image(layout, values @ self.mixing.T + self.mean, shape)

    def reconstruct(
        self,
        x: Data | None = None,
        *,
        keep: Selection | None = None,
        drop: Selection | None = None,
        missing: Missing | None = None,
    ) -> Any:
        """The fitted image, or `x`, rebuilt from some of the components, as by `Fit`."""
        if x is None:
            return super().reconstruct(keep=keep, drop=drop).reshape(*self._shape, -1)
        values, layout, shape = self._read_image(x, missing, "x", len(self.mean))
        return _as_image(layout, super().reconstruct(values, keep=keep, drop=drop), shape)

    def summary(self) -> Summary:
        """The components, the unmixing matrix, and what is identifiable.

        It prints as text and has `as_html()` and `as_latex()`.
        """
        brief, lags = self._brief(), self._details["lags"]
        facts = [*brief.facts, f"Lag vectors: {format_list(map(tuple, lags.tolist()), 16)}"]
        tables = [*brief.tables, unmixing_table(self._estimate, self.labels, None)]
        notes = block_ties.tie_notes(tied_groups(self._tie_pvalues), self.labels)
        return Summary(brief.title, facts, tables, [*brief.notes, *block_ties.verdict(notes)])

    def __repr__(self) -> str:
        return self._brief().as_text()

    def plot(
        self,
        kind: Kind = "sources",
        *,
        components: Selection | None = None,
        at: tuple[int | None, ...] | None = None,
    ) -> "Figure":
        """Show the "sources" as images, or plot the "loadings" or the "strengths".

        It shows the first twelve sources, unless given `components`. A volume is cut `at` a
        position along each axis, with None for the two that are shown: `at=(None, 20, None)`.
        By default those are the two longest, and the others are cut in the middle.
        """
        from tsbss._plots.grids import plot_images

        if check_choice("kind", kind, get_args(Kind)) != "sources" or len(self._shape) == 1:
            return figures.draw(self, kind, components)  # type: ignore[arg-type]
        title, k = f"{self._method.title} sources", len(self.labels)
        if components is None:
            components = range(min(k, MOST_PRINTED))
            title += f", first {MOST_PRINTED} of {k}" * (k > MOST_PRINTED)
        if not (chosen := check_positions("components", components, self.labels)):
            raise ValueError("components must name at least one component; got none.")
        cut = self._cut(at)
        if len(cut) > 2:
            title += f" at [{', '.join(':' if i is None else str(i) for i in cut)}]"
        plane = self.sources[tuple(slice(None) if i is None else i for i in cut)]
        return plot_images(plane[..., chosen], [self.labels[j] for j in chosen], title)

    @cached_property
    def _restored_sources(self) -> Any:
        return read_only(_as_image(self._layout, self._shown_sources.values, self._shape))

    @property
    def _tie_pvalues(self) -> Array:
        values, details = self._components.sources.values, self._details
        if "robust_location" in details:
            centre = self._components.unmixing @ (details["robust_location"] - self.mean)
            scales = details["robust_scales"]  # 0 for a source that mostly has one value
            values = spatial_signs(((values - centre) / np.where(scales > 0, scales, 1)).T).T
        grid = Grid(self._shape, self._layout.complete)
        sums = grid.band_sums(values, details["lags"], block_ties.N_BLOCKS)
        if "lag" in self._options:  # one matrix stands for all its lags
            sums = np.stack([sums[:, 0], sums[:, 1:].sum(axis=1)], axis=1)
        # Absent pixels leave fewer independent values than there are frequencies.
        return block_ties.tie_pvalues(sums, inflation=np.prod(self._shape) / len(values))

    def _read_image(
        self, x: Data, missing: Missing | None, name: str, width: int
    ) -> tuple[Array, Layout, Shape]:
        return read_pixels(x, missing or self._missing, name=name, width=width)

    def _cut(self, at: tuple[int | None, ...] | None) -> list[int | None]:
        if at is None:
            longest = np.argsort(np.negative(self._shape), kind="stable")[:2]
            return [None if m in longest else n // 2 for m, n in enumerate(self._shape)]
        if not isinstance(at, tuple | list) or (len(at), at.count(None)) != (len(self._shape), 2):
            raise ValueError(
                f"at must have an entry for each of the image's {len(self._shape)} axes: None for "
                f"the two that are shown, and a position for the others; got {at!r}."
            )
        return [
            i if i is None else check_integer(f"at[{m}]", i, 0, n - 1)
            for m, (i, n) in enumerate(zip(at, self._shape, strict=True))
        ]

    def _brief(self) -> Summary:
        n_lags, sources, k = len(self._details["lags"]), self._components.sources, len(self.labels)
        size = f"{format_shape(self._shape)} pixels of {len(self.channels)} channels"
        if self._layout.complete is not None:
            size += f" ({len(self._layout.complete) - sources.n:,} left out)"
        size += f"; {k} component{'s' * (k > 1)}" + f" of {sources.p}" * (k < sources.p)
        rows = [
            ["", *self.labels[:MOST_PRINTED]],
            ["strength", *(f"{value:#.4g}" for value in self.strengths[:MOST_PRINTED])],
            ["variance", *(f"{share:.1%}" for share in self.explained_variance[:MOST_PRINTED])],
        ]
        table = Table("Components" + f", first {MOST_PRINTED}" * (k > MOST_PRINTED), rows)
        title = f"{self._method.title} ({n_lags} lag vector{'s' * (n_lags > 1)})"
        facts = with_convergence(size, self.converged, self.n_iter)
        return Summary(title, facts, [table], self._background_notes())

    def _background_notes(self) -> list[str]:
        """Only the user knows if a flat area is outside the scene, or sparse sources at rest."""
        values = self._components.sources.values
        count = max((np.abs(values - end) < 1e-9).all(axis=1).sum() for end in values[[0, -1]])
        if count <= max(_BACKGROUND * len(values), 1):
            return []
        return [
            f"{count / len(values):.0%} of the pixels equal a corner pixel in every channel. If "
            "they are a background or padding, they distort the fit and its tests: leave them out "
            "with mask."
        ]


def _as_image(layout: Layout, values: Array, shape: Shape) -> Array:
    return layout.with_gaps(values).reshape(*shape, values.shape[1])
