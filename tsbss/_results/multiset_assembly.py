"""From each set's filters to the fit of all: the subspaces' order, and signs that agree."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from tsbss._core.errors import RankWarning, warn, warn_unconverged
from tsbss._core.options import check_integer
from tsbss._core.sets import Sets
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import Rotation, eigen
from tsbss._numerics.oblique import unit_rows
from tsbss._numerics.whitening import Whitening
from tsbss._results.assembly import make_fit, rank_message, separated
from tsbss._results.multiset import MultiFit
from tsbss._results.registry import Method
from tsbss._results.separation import Components
from tsbss._results.solution import Solution

Result = TypeVar("Result", bound=MultiFit)


def assemble_sets(
    method: Method,
    options: dict[str, Any],
    sets: Sets,
    whitenings: Sequence[Whitening],
    filters: Sequence[Array],
    strengths: Array,
    *,
    assignment: Sequence[Indices] | None = None,
    n_components: int | None = None,
    signs: Literal["correlation", "given"] = "correlation",
    converged: bool = True,
    n_iter: int = 0,
    details: Mapping[str, Any] = {},
    by_subspace: Mapping[str, Array] = {},
    kind: type[Result] = MultiFit,  # type: ignore[assignment]
    **fields: Any,
) -> Result:
    """Order and sign the subspaces, warn, and make the fit. The sources overwrite the samples.

    `filters[m]` acts on set m's whitened data; its rows may have any lengths and angles.
    `assignment[m]` gives the subspace of each row, by default 0, 1, ..., and `strengths` has a
    value for each subspace. `n_components` keeps that many subspaces. Corresponding sources are
    signed to correlate positively, unless their relative `signs` are "given", as they are in sets
    that do not pair. The details `by_subspace` are reordered on every axis. A subclass is named by
    `kind`, and its own `fields` are passed on.
    """
    assignment = assignment or [np.arange(len(rows)) for rows in filters]
    given = np.array([np.bincount(members, minlength=len(strengths)) for members in assignment]).T
    order = np.lexsort((-strengths, -np.add.reduce(given > 0, axis=1)))
    if n_components is not None:
        check_integer("n_components", n_components, 1, len(order))
    by_correlation = sets.paired and signs == "correlation"
    sizes, places, fits, flips = given.take(order, 0).tolist(), order.argsort(), [], []
    for m, (name, whitening) in enumerate(zip(sets.names, whitenings, strict=True)):
        sample, layout = sets.samples[m], sets.layouts[m]
        if len(whitening.matrix) < (sample.pca_components or sample.p):
            warn(f"In data set {name!r}: {rank_message(whitening, layout)}", RankWarning)
        sequence = places[assignment[m]].argsort(kind="stable")
        rows, own = filters[m].take(sequence, 0), strengths[assignment[m][sequence]]
        named = {"data_set": str(name)} if len(filters) > 1 else {}
        solution = Solution(whitening, Rotation(rows, own, converged, n_iter), details=named)
        full = separated(sample, whitening, unit_rows(rows), own.astype(float))
        shown = sum([size[m] for size in sizes[:n_components]])
        fits.append(make_fit(method, options, sample, layout, solution, full, sets.missing, shown))
        if not by_correlation:
            flips.append(np.vecdot(full.unmixing.dot(whitening.inverse), rows).tolist())
    if not converged:
        warn_unconverged(method.title, n_iter)
    _align([fit._components for fit in fits], sizes, None if by_correlation else flips)
    kept = order[:n_components]
    return kind(
        converged=converged,
        n_iter=n_iter,
        names=sets.names,
        _fits=tuple(fits),
        _sizes=given.take(kept, 0),
        _given_sizes=given,
        _strengths=strengths[kept],
        _paired=sets.paired,
        _method=method,
        _options=options,
        _details={**details, **{n: v[np.ix_(*[kept] * v.ndim)] for n, v in by_subspace.items()}},
        **fields,
    )


def _align(sets: list[Components], sizes: list[list[int]], flips: list[list[float]] | None) -> None:
    """Change signs in place, so that the j-th sources of a subspace agree with its first set's.

    They agree by undoing the `flips` that each set's own sign rule made, or else by the leading
    eigenvector of their correlations.
    """
    starts = [0] * len(sets)
    for own in sizes:
        for j in range(max(own)):
            members = [(m, starts[m] + j) for m, size in enumerate(own) if size > j]
            if flips is None:
                rows = np.array([sets[m].sources.values[:, i] for m, i in members])
                leanings = eigen(rows.dot(rows.T))[1][-1].tolist()
            else:
                leanings = [flips[m][i] for m, i in members]
            for (m, i), leaning in zip(members, leanings, strict=True):
                if leaning * leanings[0] < 0:
                    full = sets[m]
                    for part in full.unmixing[i], full.mixing[:, i], full.sources.values[:, i]:
                        np.negative(part, out=part)
        starts = [start + size for start, size in zip(starts, own, strict=True)]
