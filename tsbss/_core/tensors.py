"""Tensor series: reading them, looking at one mode at a time, and whitening every mode."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsbss._core import cells
from tsbss._core.cells import Shape
from tsbss._core.containers.kinds import is_mne
from tsbss._core.errors import require_memory
from tsbss._core.inputs import read_rows, read_sample
from tsbss._core.layout import Layout
from tsbss._core.sample import Sample
from tsbss._numerics import moments, products, tensor_moments
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices, chunks
from tsbss._numerics.whitening import Whitening, refined

_MOST_PASSES, _WHITE_ENOUGH = 500, 1e-9

_refuse_missing = partial(
    cells.refuse_missing,
    remedy="treat such times as gaps",
    where=lambda index: f"time {index[0]}, cell {index[1:]}",
)


class TensorSample(NamedTuple):
    """A tensor series, held as the vector series of its cells in C order."""

    cells: Sample
    shape: Shape

    def mode(self, number: int, pca_components: int | None = None) -> "Mode":
        flat, shape = self
        offsets = tensor_moments.around(flat.mean[:, None], shape, number)
        largest = np.abs(offsets).max(axis=(0, 2, 3))
        return Mode(flat.values, flat.edges, largest, pca_components, tensor=self, number=number)

    def multiplied_in_place(self, matrices: Sequence[Array]) -> "TensorSample":
        """Each mode times its matrix, in this sample's memory, which must not be used again."""
        rows = tensor_moments.multiply_modes(self.cells.values.T, matrices, overwrite=True)
        flat = Sample(rows.T, self.cells.edges, np.zeros(len(rows)))
        return TensorSample(flat, tuple(map(len, matrices)))

    def standardise_in_place(self) -> float:
        """Divide to an average variance of 1, and return each mode's equal share of the divisor."""
        rows = self.cells.values.T
        deviation = math.sqrt(np.vdot(rows, rows) / (rows.size - len(rows)))
        rows *= 1 / deviation
        return float(deviation ** (1 / len(self.shape)))


@dataclass(frozen=True, kw_only=True)
class Mode(Sample):
    """One mode of a tensor series, in the role of a vector series.

    Its p channels are the slices along that mode, and its moments are averaged over the fibres,
    the p-variate series that fixing the other indices leaves. `values` still holds every cell, and
    `mean` the largest offset in each slice, against which rounding is judged.
    """

    tensor: TensorSample
    number: int

    @property
    def p(self) -> int:
        return self.tensor.shape[self.number]

    @property
    def n_fibres(self) -> int:
        return self.values.shape[1] // self.p

    def matrices(self) -> Array:
        """The series of p x f matrices whose columns are the fibres."""
        return tensor_moments.matrix_series(self.values.T, self.tensor.shape, self.number)

    def _fibres(self) -> Iterator[tuple[Array, Indices]]:
        """Some fibres at a time, end to end as segments of a p-variate series, with its edges."""
        view = tensor_moments.around(self.values.T, self.tensor.shape, self.number)
        for some in chunks(len(view), view[0].size, 2**18):
            rows = np.ascontiguousarray(view[some].swapaxes(0, 1)).reshape(self.p, -1)
            yield rows.T, self._in_each_fibre(self.edges, rows.shape[1])

    def _in_each_fibre(self, cuts: Indices, length: int) -> Indices:
        """Cuts from 0 to T, repeated in fibres that lie end to end and have this total length."""
        starts = np.arange(0, length + 1, self.n)[:, None]
        return (starts + cuts[:-1]).ravel()[: length // self.n * (len(cuts) - 1) + 1]

    def autocovariances(self, lags: Indices, basis: Array | None = None) -> Array:
        require_memory(
            len(lags) * self.p**2,
            f"{len(lags):,} autocovariance matrices of a mode of length {self.p:,}",
            "Use fewer lags or smaller tensors.",
        )
        sums = sum(
            moments.pair_sums(values if basis is None else (basis @ values.T).T, edges, lags)
            for values, edges in self._fibres()
        )
        return sums / (self.n_fibres * moments.divisors(self.edges, lags))[:, None, None]

    def block_sums(self, cuts: Indices, lags: Indices) -> Array:
        """The lagged sums between consecutive cuts, added over the fibres: blocks x K x p x p."""
        n_blocks = len(cuts) - 1
        total = np.zeros((n_blocks, len(lags), self.p, self.p))
        for values, edges in self._fibres():
            repeated = self._in_each_fibre(cuts, len(values))
            for some in chunks(len(values) // self.n, total.size):
                own = repeated[some.start * n_blocks : some.stop * n_blocks + 1]
                sums = products.block_sums(values.T, edges, lags, own)
                total += sums.reshape(-1, *total.shape).sum(axis=0)
        return total

    def block_autocovariances(self, cuts: Indices, lags: Indices) -> Array:
        """Means of lagged products about each block's own mean. No pair crosses a cut."""
        rows = moments.centre_groups(self.values.T, cuts)
        apart = replace(self, values=rows.T, edges=np.union1d(self.edges, cuts))
        pairs = self.n_fibres * moments.count_block_pairs(self.edges, cuts, lags)
        return apart.block_sums(cuts, lags) / pairs[:, :, None, None]

    def covariance(self) -> Array:
        return self.autocovariances(LAG_ZERO)[0]

    def _raw_rows(self) -> Array:
        flat, shape = self.tensor
        raw = tensor_moments.around(flat._raw_rows().T, shape, self.number)
        rows = np.moveaxis(raw, 1, -1).reshape(-1, self.p)
        return rows[:: 1 + len(rows) // 256]


def whiten_modes(
    tensor: TensorSample, pca_components: Sequence[int | None], iterate: bool
) -> tuple[TensorSample, list[Whitening]]:
    """Whiten each mode by its own covariance matrix, and scale to an average variance of 1.

    To `iterate` is to go on, mode after mode, until all those matrices are the identity at once.
    The result takes the sample's memory.
    """
    whitenings = [tensor.mode(m, k).whiten().whitening for m, k in enumerate(pca_components)]
    tensor = tensor.multiplied_in_place([whitening.matrix for whitening in whitenings])
    if iterate:
        return _whiten_by_turns(tensor, whitenings)
    share = tensor.standardise_in_place()
    return tensor, [
        w._replace(matrix=w.matrix / share, inverse=w.inverse * share) for w in whitenings
    ]


def _whiten_by_turns(
    tensor: TensorSample, whitenings: list[Whitening]
) -> tuple[TensorSample, list[Whitening]]:
    identities = [np.eye(p) for p in tensor.shape]
    for _ in range(_MOST_PASSES):
        error = 0.0
        for m, identity in enumerate(identities):
            covariance = tensor.mode(m).covariance()
            error = max(error, np.abs(covariance - identity).max())
            try:
                whitenings[m], correction = refined(whitenings[m], covariance)
            except np.linalg.LinAlgError:
                error = math.inf
                continue
            tensor = tensor.multiplied_in_place([*identities[:m], correction, *identities[m + 1 :]])
        if error < _WHITE_ENOUGH:
            # The slices' scales, on which signs depend, are now free of the other modes' units.
            return tensor, [
                w._replace(scales=np.linalg.norm(w.inverse, axis=1)) for w in whitenings
            ]
    raise ValueError(
        'whitening="iterated" cannot make every mode of x white at once, as happens with very few '
        'time points or many constant cells. Use whitening="once", or pca_components.'
    )


def read_tensor(x: Any, missing: str) -> tuple[TensorSample, Layout]:
    """A centred copy of a tensor series or of its segments, and the way back to its container."""
    arrays, shape = ([], ()) if is_mne(x) else _segments(x, "x")
    if len(shape) < 2:
        sample, layout = read_sample(x, missing)
        return TensorSample(sample, (sample.p,)), layout
    sample, layout = read_sample(_tables(x, arrays), "skip", by_column=True)
    _refuse_missing(layout, arrays, missing, name="x")
    longest = max(shape)
    if (sample.n - 1) * (sample.p // longest) < longest:
        raise ValueError(
            f"x has {sample.n} time points of shape {cells.format_shape(shape)}, too few to whiten "
            f"a mode of length {longest}. Time must be axis 0; if it is the last, as in R, pass "
            "np.moveaxis(x, -1, 0)."
        )
    return TensorSample(sample, shape), layout


def read_tensor_rows(
    x: Any, missing: str, *, name: str, shape: Shape, columns: pd.Index | None
) -> tuple[Array, Layout]:
    """A copy of tensors of this shape that are to be mapped one by one, a cell in each row."""
    if len(shape) == 1:
        values, layout = read_rows(x, missing, name=name, columns=columns, width=shape[0])
        return values.T, layout
    arrays, given = _segments(x, name)
    if given != shape:
        raise ValueError(
            f"{name} must have shape T x {cells.format_shape(shape)}, with time first; got "
            f"{arrays[0].shape}."
        )
    values, layout = read_rows(
        _tables(x, arrays), "skip", name=name, columns=None, width=math.prod(shape)
    )
    _refuse_missing(layout, arrays, missing, name=name)
    return values.T, layout


def _segments(x: Any, name: str) -> tuple[list[Array], Shape]:
    """The arrays that make up the input, and the shape of one tensor."""
    is_list = cells.is_list_of_arrays(x)
    arrays = [cells.as_array(item, name) for item in (x if is_list else [x])]
    shape = arrays[0].shape[1:]
    if len(shape) == 1 and len(arrays) > 1 and len({array.shape for array in arrays}) == 1:
        raise ValueError(
            f"{name} is a list of {len(arrays)} matrices of one shape, which could be the frames "
            "of a matrix series or the epochs of a vector series. For frames pass "
            f"np.stack({name}); for epochs use a vector method, such as sobi."
        )
    for number, array in enumerate(arrays):
        if array.shape[1:] != shape and max(array.ndim, len(shape) + 1) > 2:
            raise ValueError(
                f"Segment {number} of {name} has shape {array.shape}, but segment 0 has "
                f"{arrays[0].shape}. Only the lengths of axis 0, which is time, may differ."
            )
    return arrays, shape


def _tables(x: Any, arrays: list[Array]) -> Any:
    tables = [cells.flattened(array, 1) for array in arrays]
    return tables if cells.is_list_of_arrays(x) else tables[0]
