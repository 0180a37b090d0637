"""The clean series that estimators and inference work on."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.layout import Layout
from tsbss._core.options import check_integer, check_lags
from tsbss._numerics import moments
from tsbss._numerics.arrays import CACHE_ELEMENTS, Array, Indices, chunks, nearest_orthogonal
from tsbss._numerics.loading import centre
from tsbss._numerics.small import congruent
from tsbss._numerics.threads import in_parallel, own_threads, shares
from tsbss._numerics.whitening import Whitening, principal_part, refined, whitening_from

NO_LAGS = np.zeros(0, dtype=np.int64)
ILL_CONDITIONED = 1e9  # past this, whitening the moments instead of the data loses digits


class White(NamedTuple):
    """A whitening, and the symmetrised autocovariance matrices of the white series."""

    whitening: Whitening
    autocovariances: Array

    def start_from(self, init: ArrayLike | None) -> Array | None:
        """The rotation that is nearest to a user's initial unmixing matrix."""
        if init is None:
            return None
        shape, dtype = self.whitening.matrix.shape, self.whitening.matrix.dtype
        unmixing = np.asarray(init, dtype=dtype)
        if unmixing.shape != shape or not np.isfinite(unmixing).all():
            raise ValueError(
                f"init must be a finite unmixing matrix of shape {shape}, such as an earlier "
                f"fit's; got shape {unmixing.shape}."
            )
        filters = unmixing @ self.whitening.inverse
        lengths = np.linalg.norm(filters, axis=1, keepdims=True)
        return nearest_orthogonal(filters / np.where(lengths > 0, lengths, 1))


class Whitenable(ABC):
    """A series as far as its lagged moments go, whether or not its rows are in memory."""

    mean: Array
    pca_components: int | None

    @property
    @abstractmethod
    def p(self) -> int: ...

    @property
    @abstractmethod
    def longest(self) -> int: ...

    @abstractmethod
    def autocovariances(self, lags: Indices, basis: Array | None = None) -> Array: ...

    @abstractmethod
    def _raw_rows(self) -> Array: ...

    def reduced_to(self, pca_components: int | None) -> Self:
        """The same series, whose whitening keeps no more principal components than this."""
        if pca_components is None:
            return self
        reduced, count = copy.copy(self), check_integer("pca_components", pca_components, 1, self.p)
        vars(reduced)["pca_components"] = count
        return reduced

    def lags(self, option: Any, *, name: str = "lags", first: int = 1) -> Indices:
        """The lags that a `lags` option stands for; each leaves some pairs in this sample."""
        return check_lags(option, self.longest, name=name, first=first)

    def whiten(self, lags: Indices = NO_LAGS) -> White:
        """Find the whitening, and apply it to the few lagged moments rather than to the data."""
        with_zero = np.zeros(len(lags) + 1, np.int64)
        with_zero[1:] = lags
        return self.whiten_by(self.autocovariances(with_zero), with_zero)

    def whiten_by(self, stack: Array, lags: Indices) -> White:
        """As `whiten`, given the autocovariances at these lags, of which the first is 0."""
        whitening = whitening_from(stack[0], self.mean, self._raw_rows)
        if not len(whitening.matrix):
            raise ValueError("Every column of x is constant, so there is nothing to separate.")
        if self.pca_components is not None:
            whitening = principal_part(whitening, self.pca_components)
        transform = whitening.matrix
        if whitening.condition > ILL_CONDITIONED:
            stack = self.autocovariances(lags, basis=transform)
            whitening, transform = refined(whitening, stack[0])
        return White(whitening, congruent(transform, stack[1:]))


@dataclass(frozen=True)
class Sample(Whitenable):
    """A centred series without gaps, oldest first, made of one or more segments."""

    values: Array
    """T x p floats in Fortran order; complex only for a method that declares it takes them."""
    edges: Indices
    """The boundaries of the segments, from 0 to T. No lagged pair crosses one."""
    mean: Array
    """What was subtracted."""
    pca_components: int | None = None
    """Whitening keeps no more principal components than this."""
    layout: Layout | None = None
    """Of the input, for what tells a gap from the end of a subject; None for a derived series."""

    @classmethod
    def centring(
        cls, values: Array, edges: Indices | None = None, layout: Layout | None = None
    ) -> "Sample":
        """Take over an array, which is centred in place if it is in Fortran order."""
        rows = moments.by_channel(values)
        if rows.dtype.kind == "c":
            parts = np.concatenate((rows.real, rows.imag))
            mean = np.array(list(map(complex, *centre(parts).reshape(2, -1))))
            rows.real, rows.imag = np.split(parts, 2)
        else:
            mean = centre(rows)
        edges = np.array([0, len(values)]) if edges is None else edges
        return cls(rows.T, edges, mean, None, layout)

    @property
    def n(self) -> int:
        return len(self.values)

    @property
    def p(self) -> int:
        return self.values.shape[1]

    @property
    def is_complex(self) -> bool:
        return self.values.dtype.kind == "c"

    @property
    def n_segments(self) -> int:
        return len(self.edges) - 1

    @property
    def longest(self) -> int:
        """The length of the longest segment."""
        return self.n if len(self.edges) == 2 else int(np.diff(self.edges).max())

    def count_pairs(self, lags: Indices) -> Indices:
        return moments.count_pairs(self.edges, lags)

    def autocovariances(self, lags: Indices, basis: Array | None = None) -> Array:
        """Symmetrised, K x p x p. Of a complex series there is only lag 0, the mean of x x*."""
        if self.is_complex and not lags.any():
            rows = self.values.T if basis is None else basis @ self.values.T
            with np.errstate(over="ignore", invalid="ignore"):
                return (rows @ rows.conj().T / (self.n - 1))[None]
        require_memory(
            3 * len(lags) * self.p**2,  # with their whitened and rotated copies
            f"{len(lags):,} autocovariance matrices of {self.p:,} channels",
            "Use fewer lags or fewer channels.",
        )
        return moments.autocovariances(self.values, self.edges, lags, basis)

    def own_autocovariances(self, lags: Indices) -> Array:
        """Of each column with itself, K x p: the autocorrelations, if these are sources."""
        return moments.own_autocovariances(self.values, self.edges, lags)

    def _raw_rows(self) -> Array:
        return self.values[:: max(1, self.n // 32)] + self.mean

    def columns_from(self, first: int) -> "Sample":
        return Sample(self.values[:, first:], self.edges, self.mean[first:])

    def project(self, filters: Array) -> "Sample":
        """The sample `values @ filters.T`."""
        return Sample(filters.dot(self.values.T).T, self.edges, np.zeros(len(filters)))

    def project_in_place(self, filters: Array) -> "Sample":
        """As `project`, but in this sample's memory, which must not be used again."""
        if self.values.size <= CACHE_ELEMENTS:
            return self.project(filters)
        rows, k = self.values.T, len(filters)

        def project_piece(piece: slice) -> None:
            part = rows[:, piece]
            for times in chunks(part.shape[1], self.p, max(2**16, 512 * self.p)):
                part[:k, times] = filters @ part[:, times]

        with own_threads():
            in_parallel(project_piece, shares(self.n, rows.size * (k + 8), 2**23, shortest=512))
        kept = rows[:k] if 2 * k > self.p else rows[:k].copy()  # let the rest go
        return Sample(kept.T, self.edges, np.zeros(k))
