"""The result of separating a mixture with delays and echoes."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout, component_labels
from tsbss._core.options import Missing, check_choice
from tsbss._core.sample import Sample
from tsbss._core.saving import Saveable
from tsbss._core.summary import Summary, Table, format_list
from tsbss._numerics import short_time
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._numerics.metrics import best_match
from tsbss._results.wording import with_convergence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLE = "Frequency-domain ICA"

_STEADY = 1.5  # times k / √frames: more kurtosis than separating k noises can collect


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConvolutiveFit(Saveable):
    """k sources of p microphones, with a complex unmixing matrix for each of F frequencies.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import SV, mixture, room_mixture
    >>> room = room_mixture(mixture([SV(0.999, 0.1)] * 2, n=8000, rng=1).sources, rng=1)
    >>> fit = tsbss.frequency_domain_ica(room.x, window=512)
    >>> fit.sources.shape, fit.unmixing.shape, fit.images()["S1"].shape
    ((8000, 2), (257, 2, 2), (8000, 2))
    """

    window: int
    n_frames: int
    converged: bool
    n_iter: int
    """The sweeps of the slowest bin, in the second pass."""
    _unmixing: Array
    _mixing: Array
    _references: Indices
    _shares: Array
    _kurtosis: Array
    _sources: Array
    _sample: Sample
    _layout: Layout
    _missing: Missing

    @property
    def sources(self) -> Any:
        """The T x k sources, of variance 1, in the container that the data came in.

        Each is as heard at its microphone in `references`. The loudest comes first.
        """
        return self._layout.restore(read_only(self._sources))

    @property
    def unmixing(self) -> Array:
        """F x k x p: at each of the `frequencies`, from the channels' spectra to the sources'."""
        return read_only(self._unmixing)

    @property
    def mixing(self) -> Array:
        """F x p x k: at each of the `frequencies`, from the sources' spectra to the channels'."""
        return read_only(self._mixing)

    W, A, S = unmixing, mixing, sources

    @property
    def frequencies(self) -> Array:
        """In cycles per sample, from 0 to 1/2."""
        return np.fft.rfftfreq(self.window)

    @property
    def mean(self) -> Array:
        """The channels' means."""
        return read_only(self._sample.mean)

    @property
    def labels(self) -> list[str]:
        """S1, S2, ..."""
        return component_labels(len(self._references))

    @property
    def channels(self) -> list[Hashable]:
        """The data's column names, or X1, X2, ... for an array."""
        return self._layout.channels

    @property
    def references(self) -> list[Hashable]:
        """For each source, the channel of whose variance it explains the most."""
        return [self.channels[j] for j in self._references]

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The sources of another recording, made with the same positions.

        A frame's columns are matched by name. `missing` is by default as in the fit.
        """
        values, edges, layout = self._read(x, missing)
        return layout.restore(self._filtered(values, edges))

    def images(self, x: Data | None = None, *, missing: Missing | None = None) -> dict[str, Any]:
        """By label, what the microphones would have recorded of each source alone.

        They are of the fitted data or of `x`, in its units and container. With as many sources as
        microphones they add up to the data less `mean`.
        """
        fitted = self._sample.values, self._sample.edges, self._layout
        values, edges, layout = fitted if x is None else self._read(x, missing)
        require_memory(values.size * len(self.labels), "The images", "Pass x in shorter parts.")
        spectra = list(self._spectra(values, edges))
        columns = self.channels if layout.columns is None else layout.columns.view()
        images = {}
        for i, label in enumerate(self.labels):
            heard = (self._mixing[:, :, [i]] * part[:, [i]] for part in spectra)
            images[label] = layout.restore(
                short_time.synthesise(heard, edges, self.window), columns
            )
        return images

    def sir(self, images: ArrayLike) -> pd.DataFrame:
        """Signal-to-interference ratios in decibels, given the true images, such as a simulation's.

        `images` is sources x time x channels. Each image is passed through the fitted filters, and
        each output is matched to a different true `source`. Its energy is compared with that of
        the other sources together: `before`, at the output's microphone, and `after`, in the
        output. `tsbss.sir` does not apply here, since it counts a source's own echoes as error.
        """
        truth, (_, k, p) = np.asarray(images, dtype=float), self._unmixing.shape
        shaped = truth.ndim == 3 and len(truth) >= max(k, 2) and truth.shape[2] == p
        if not (shaped and truth.size and np.isfinite(truth).all()):
            raise ValueError(
                f"images must be a finite array of at least {max(k, 2)} sources x time x {p} "
                f"channels, such as room_mixture(...).images; got shape {truth.shape}."
            )

        def ratios(parts: Array) -> Array:
            others = parts.sum(axis=0) - parts
            with np.errstate(divide="ignore"):
                return 10 * np.log10(parts.var(axis=1) / others.var(axis=1)).T

        truth = truth - truth.mean(axis=1, keepdims=True)
        outputs = np.array([self._filtered(one, np.array([0, len(one)])) for one in truth])
        before, after = ratios(truth[:, :, self._references]), ratios(outputs)
        matched = np.arange(k), best_match(np.nan_to_num(after, posinf=1e3, neginf=-1e3))
        columns = {"source": matched[1], "before": before[matched], "after": after[matched]}
        table = pd.DataFrame(columns, self.labels)
        return table.assign(improvement=table["after"] - table["before"])

    def summary(self) -> Summary:
        """Each source's microphone, share of the power and kurtosis, and whether it stands apart.

        It prints as text and has `as_html()` and `as_latex()`.
        """
        brief = self._brief()
        note = (
            "Each source is as heard at its microphone, echoes included. Its power is a share of "
            "that of the standardised channels. Its kurtosis is the median over the frequencies, "
            "and is near 0 for a steady noise."
        )
        return Summary(brief.title, brief.facts, brief.tables, [*brief.notes, note])

    def __repr__(self) -> str:
        return self._brief().as_text()

    def plot(self, kind: Literal["sources", "spectrograms"] = "sources") -> "Figure":
        """Plot the "sources" over time, or their "spectrograms"."""
        from tsbss._plots.components import plot_series
        from tsbss._plots.spectrograms import plot_spectrograms

        title = f"{TITLE} {check_choice('kind', kind, ('sources', 'spectrograms'))}"
        if kind == "sources":
            return plot_series(self.sources, self.labels, title)
        edges, window = self._sample.edges, min(self.window, 512)
        spectra = short_time.analyse(self._sources, edges, window)
        powers = np.abs(short_time.inner_frames(spectra, edges, window)) ** 2
        return plot_spectrograms(powers, self._sample.n, self.labels, title)

    def _brief(self) -> Summary:
        steady = self._kurtosis < _STEADY * len(self.labels) / np.sqrt(self.n_frames)
        tied = steady & (steady.sum() > 1)
        rows = [["", "microphone", "power", "kurtosis"]]
        for i, (label, channel) in enumerate(zip(self.labels, self.references, strict=True)):
            numbers = f"{self._shares[i]:.1%}", f"{self._kurtosis[i]:z.2f}"
            rows.append([label + "*" * bool(tied[i]), str(channel), *numbers])
        k, n_segments = len(self.labels), len(self._sample.edges) - 1
        size = (
            f"{self._sample.n:,} observations of {self._sample.p} channels"
            + f" in {n_segments:,} segments" * (n_segments > 1)
            + f"; {k} source{'s' * (k > 1)}; {self.n_frames:,} frames"
        )
        facts = with_convergence(size, self.converged, self.n_iter)
        notes = []
        if tied.any():
            notes.append(
                f"* {format_list(np.array(self.labels)[tied])} cannot be told apart: at most "
                "frequencies their loudness changes no more than that of a steady noise."
            )
        return Summary(f"{TITLE} (window {self.window})", facts, [Table("Sources", rows)], notes)

    def _read(self, x: Data, missing: Missing | None) -> tuple[Array, Indices, Layout]:
        """New data less the fitted mean, in time order, with the edges of its segments."""
        sample, layout = read_sample(
            x,
            missing or self._missing,
            min_channels=1,
            by_column=True,
            columns=self._layout.columns,
        )
        if sample.p != self._sample.p:
            raise ValueError(f"x must have {self._sample.p} columns; got {sample.p}.")
        require_memory(
            4 * short_time.OVERLAP * sample.values.size,
            f"The spectra of {sample.n:,} observations",
            "Pass x in shorter parts.",
        )
        return sample.values + (sample.mean - self.mean), sample.edges, layout

    def _spectra(self, values: Array, edges: Indices) -> Iterator[Array]:
        return (self._unmixing @ part for part in short_time.analyse(values, edges, self.window))

    def _filtered(self, values: Array, edges: Indices) -> Array:
        return short_time.synthesise(self._spectra(values, edges), edges, self.window)
