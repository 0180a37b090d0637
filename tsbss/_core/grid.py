"""Images and volumes: reading them, their lag vectors, and their lagged moments."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from operator import add
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core import cells
from tsbss._core.cells import Shape, format_shape
from tsbss._core.errors import require_memory
from tsbss._core.inputs import read_rows, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import check_integer, is_integer
from tsbss._core.sample import Sample
from tsbss._numerics import moments, products
from tsbss._numerics.arrays import Array, Indices, chunks, read_only
from tsbss._numerics.threads import sum_in_parallel

LagVectors: TypeAlias = Literal["auto"] | int | Sequence[Sequence[int]] | Indices

_ENOUGH_LAGS = 12
_SLAB = 2**17  # values

_refuse_missing = partial(
    cells.refuse_missing,
    remedy="leave such pixels out",
    where=lambda index: f"pixel {index[:-1]}, channel {index[-1]}",
)


class Grid(NamedTuple):
    """Where the rows of a sample lie in an image."""

    shape: Shape
    present: Array | None
    """Which pixels, in C order, have a row; None if all."""

    def lags(self, option: Any) -> Indices:
        """The lag vectors that the option stands for, one in each row; each leaves some pairs."""
        if isinstance(option, str) and option == "auto":
            for radius in range(1, _ENOUGH_LAGS + 1):
                if len(_within(self.shape, radius)) >= _ENOUGH_LAGS:
                    break
            return self.having_pairs(_within(self.shape, radius), "lags")
        if is_integer(option):
            radius = check_integer("lags", option, 1, max(self.shape) - 1)
            return self.having_pairs(_within(self.shape, radius), "lags")
        if isinstance(option, str) or not isinstance(option, Iterable):
            raise (ValueError if isinstance(option, Real | str) else TypeError)(
                f'lags must be "auto", an integer or a sequence of lag vectors; got {option!r}.'
            )
        return self.given(list(option), "lags")

    def given(self, vectors: list[Any], name: str) -> Indices:
        """Lag vectors that a user has spelled out."""
        order, seen = len(self.shape), set()
        if not vectors:
            raise ValueError(f"{name} is empty; give the greatest distance or some lag vectors.")
        for vector in vectors:
            steps = tuple(vector) if isinstance(vector, Iterable) else (vector,)
            if len(steps) != order or not all(map(is_integer, steps)) or not any(steps):
                example = (1,) + (0,) * (order - 1)
                raise ValueError(
                    f"A lag vector in {name} must have an integer for each of the {order} axes of "
                    f"the image, not all 0, as in {[example] if name == 'lags' else example}; "
                    f"got {vector!r}."
                )
            steps = tuple(map(int, steps))
            if any(abs(step) >= length for step, length in zip(steps, self.shape, strict=True)):
                raise ValueError(self._no_pairs(name, steps))
            if steps in seen:
                raise ValueError(
                    f"{name} must not repeat a lag, and h is the same lag as -h; got {steps} again."
                )
            seen |= {steps, tuple(-step for step in steps)}
        lags = np.array(vectors, dtype=np.int64).reshape(-1, order)
        if not (counts := self.count_pairs(lags)).all():
            raise ValueError(self._no_pairs(name, tuple(lags[counts.argmin()].tolist())))
        return lags

    def having_pairs(self, lags: Indices, name: str) -> Indices:
        """Those of these lags that join some two pixels."""
        lags = lags[(np.abs(lags) < self.shape).all(axis=1)]
        if len(lags) and self.present is not None:
            lags = lags[self.count_pairs(lags) > 0]
        if not len(lags):
            raise ValueError(self._no_pairs(name, "every lag that it stands for"))
        return lags

    def count_pairs(self, lags: Indices) -> Array:
        if self.present is None:
            return (self.shape - np.abs(lags)).prod(axis=1)
        ones, offsets = self._unrolled(np.ones((np.count_nonzero(self.present), 1)), lags)
        whole = np.array([0, ones.shape[1]])
        return products.own_block_sums(ones, whole, offsets, whole)[0, :, 0]

    def autocovariances(self, values: Array, lags: Indices) -> Array:
        """The symmetrised means of x_t x_(t+h)' over the pairs of present pixels: K x p x p."""
        p = values.shape[1]
        require_memory(
            2 * len(lags) * p**2,
            f"{len(lags):,} autocovariance matrices of {p:,} channels",
            "Use fewer lags, or pca_components.",
        )
        reach, plane = max(map(abs, lags[:, 0].tolist())), math.prod(self.shape[1:])

        def of_slab(slab: slice) -> Array:
            """In a padded copy that stays in the cache. The next slab counts its overlap again."""
            stop = min(slab.stop + reach, self.shape[0])
            sums = self._sums_within(slab.start, stop, values, lags)
            return (
                sums - self._sums_within(slab.stop, stop, values, lags)
                if stop > slab.stop
                else sums
            )

        slabs = chunks(self.shape[0], 1, max(_SLAB // (plane * p), 16 * reach, 1))
        return sum_in_parallel(of_slab, slabs) / self.count_pairs(lags)[:, None, None]

    def band_sums(self, values: Array, lags: Indices, n_bands: int) -> Array:
        """The circular lagged sums, lag 0 first, split among scattered sets of frequencies.

        Neighbouring parts of a smooth image are far from independent, but its Hartley coefficients
        are nearly so. The golden ratio spreads each set evenly over the spectrum.
        """
        from scipy import fft

        spectra = fft.fftn(self._laid_out(values, self.shape), axes=range(1, 1 + len(self.shape)))
        coefficients = (spectra.real - spectra.imag).reshape(len(spectra), -1)
        bands = (np.arange(coefficients.shape[1]) * (5**0.5 - 1) / 2 % 1 * n_bands).astype(int)
        turns = np.vstack([0 * lags[0], lags]) / self.shape
        sums = []
        for places in (np.flatnonzero(bands == band) for band in np.unique(bands)):
            cosines = np.cos(2 * np.pi * turns @ np.unravel_index(places, self.shape))
            own = coefficients[:, places]
            sums.append([own * weights @ own.T for weights in cosines])
        return np.array(sums) / coefficients.shape[1]

    def _sums_within(self, start: int, stop: int, values: Array, lags: Indices) -> Array:
        """The lagged sums between these two positions along the first axis."""
        plane = math.prod(self.shape[1:])
        first, last, present = start * plane, stop * plane, None
        if self.present is not None:
            present = self.present[first:last]
            first, last = (int(np.count_nonzero(self.present[:end])) for end in (first, last))
        slab = Grid((stop - start, *self.shape[1:]), present)
        rows, offsets = slab._unrolled(values[first:last], lags)
        return moments.pair_sums(rows.T, np.array([0, rows.shape[1]]), offsets)

    def _laid_out(self, values: Array, shape: Iterable[int]) -> Array:
        """The channels as images of at least this grid's shape, with 0 where there is no pixel."""
        images = np.zeros((values.shape[1], *shape))
        corner = images[:, *map(slice, self.shape)]
        if self.present is None:
            corner[...] = values.T.reshape(corner.shape)
        else:
            for image, column in zip(corner, values.T, strict=True):
                image[self.present.reshape(self.shape)] = column
        return images

    def _unrolled(self, values: Array, lags: Indices) -> tuple[Array, Indices]:
        """The image as one series, a channel in each row, and what its lags are there.

        Zeros follow each line, so a pair that leaves the image adds nothing to a sum.
        """
        reaches = np.abs(lags).max(axis=0).tolist()
        padded = [self.shape[0], *map(add, self.shape[1:], reaches[1:])]
        steps = [math.prod(padded[axis + 1 :]) for axis in range(len(padded))]
        return self._laid_out(values, padded).reshape(values.shape[1], -1), np.abs(lags @ steps)

    def _no_pairs(self, name: str, lag: object) -> str:
        return (
            f"{name} leaves no pairs of pixels in this {format_shape(self.shape)} image at {lag}. "
            "Use other lags."
        )


@lru_cache(maxsize=32)
def _within(shape: Shape, radius: int) -> Indices:
    """One of each pair h and -h that fit in the image and this distance, shortest first."""
    reaches = [min(radius, length - 1) for length in shape]
    require_memory(
        16 * len(reaches) * math.prod(2 * reach + 1 for reach in reaches),
        f"The lag vectors within a distance of {radius:,}",
        "Use a smaller distance, or give the vectors.",
    )
    box = np.indices([2 * reach + 1 for reach in reaches]).reshape(len(reaches), -1).T - reaches
    half = box[len(box) // 2 + 1 :]
    squares = (half**2).sum(axis=1)
    order = np.argsort(squares, kind="stable")
    return read_only(half[order[: np.count_nonzero(squares <= radius**2)]])


def read_image(x: Any, mask: ArrayLike | None, missing: str) -> tuple[Sample, Grid, Layout]:
    """A centred copy of the pixels that are to be analysed, and where they lie."""
    array = _as_image(x, "x")
    *shape, p = array.shape
    table = cells.flattened(array, len(shape))
    outside: Any = False
    if p < 2 or len(table) <= p or (len(shape) > 1 and 4 * shape[0] < min(*shape[1:], p)):
        raise ValueError(
            f"x must have two or more channels along its last axis, and more pixels than channels; "
            f"got shape {array.shape}. If the channels come first, pass np.moveaxis(x, 0, -1). If "
            "axis 0 is the thin side of a volume, swap it with axis 1."
        )
    if mask is not None:
        outside = ~_read_mask(mask, tuple(shape), p)[..., None]
        table = np.ma.masked_array(table, np.broadcast_to(outside.reshape(-1, 1), table.shape))
    sample, layout = read_sample(table, "skip")
    _refuse_missing(layout, [array], missing, name="x", exempt=outside)
    return replace(sample, edges=sample.edges[[0, -1]]), Grid(tuple(shape), layout.complete), layout


def _read_mask(mask: ArrayLike, shape: Shape, p: int) -> Array:
    given = np.asarray(mask)
    if given.shape != shape:
        raise ValueError(f"mask must be a {format_shape(shape)} array; got shape {given.shape}.")
    inside = (given == 1) | (given == 255)  # as image files hold a mask
    if (other := given[~inside & (given != 0)]).size:
        raise ValueError(
            f"mask must hold booleans, or 0 with 1 or 255; got {other[0]}. Pass a comparison, "
            "such as mask > 0."
        )
    if (count := np.count_nonzero(inside)) <= p:
        raise ValueError(f"mask must be True for more than {p} pixels; got {count}.")
    return np.asarray(inside)


def read_pixels(x: Any, missing: str, *, name: str, width: int) -> tuple[Array, Layout, Shape]:
    """A copy of pixels that are to be mapped one by one, and the shape of their image."""
    array = _as_image(x, name)
    if array.shape[-1] != width:
        raise ValueError(f"{name} must have a last axis of length {width}; got {array.shape}.")
    table = cells.flattened(array, array.ndim - 1)
    values, layout = read_rows(table, "skip", name=name, columns=None, width=width)
    _refuse_missing(layout, [array], missing, name=name)
    return values, layout, array.shape[:-1]


def _as_image(x: Any, name: str) -> Array:
    if cells.is_list_of_arrays(x):
        raise TypeError(
            f"{name} must be one array, with the channels along its last axis; got a list of "
            f"arrays. If each is a channel, pass np.stack({name}, axis=-1)."
        )
    array = cells.as_array(x, name)
    if array.ndim < 2:
        raise ValueError(f"{name} must have pixels and channels as axes; got shape {array.shape}.")
    return array
