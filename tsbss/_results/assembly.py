"""From a method's filters to its fit: order, signs, sources and warnings."""

from typing import Any

import numpy as np

from tsbss._core.errors import RankWarning, warn, warn_unconverged
from tsbss._core.layout import Layout
from tsbss._core.options import Missing
from tsbss._core.sample import Sample
from tsbss._core.summary import format_list
from tsbss._numerics.arrays import Array
from tsbss._numerics.sign_rule import signed_matrices
from tsbss._numerics.whitening import Whitening
from tsbss._results.complex_fit import ComplexFit
from tsbss._results.fit import Fit
from tsbss._results.moment_fit import MomentFit
from tsbss._results.registry import Method
from tsbss._results.separation import Components
from tsbss._results.solution import Solution


def assemble(
    method: Method,
    options: dict[str, Any],
    sample: Sample,
    layout: Layout,
    solution: Solution,
    missing: Missing,
    n_components: int | None = None,
) -> Fit:
    """Order and sign the components, warn, and make the fit. The sources overwrite the sample."""
    whitening, rotation = solution.whitening, solution.rotation
    full = separated(sample, whitening, *solution.ordered())
    if n_components is not None and n_components > len(full.unmixing):
        raise ValueError(
            f"n_components must be at most {len(full.unmixing)}, the number of sources that are "
            f"separated; got {n_components}."
        )
    warn_of_rank(whitening, layout, sample.pca_components)
    if not rotation.converged:
        warn_unconverged(method.title, rotation.n_iter)
    shown = n_components or len(full.unmixing)
    return make_fit(method, options, sample, layout, solution, full, missing, shown)


def separated(sample: Sample, whitening: Whitening, filters: Array, strengths: Array) -> Components:
    """From unit filters in their final order. The sources overwrite the sample."""
    unmixing, mixing = signed_matrices(filters, whitening)
    sources = sample.project_in_place(unmixing)
    return Components(unmixing, mixing, strengths, sources, sample.mean, whitening.scales)


def make_fit(
    method: Method,
    options: dict[str, Any],
    sample: Sample,
    layout: Layout,
    solution: Solution,
    components: Components,
    missing: Missing,
    n_shown: int,
) -> Fit:
    in_memory = type(components.sources) is Sample
    kind = (ComplexFit if sample.is_complex else Fit) if in_memory else MomentFit
    tie_test = solution.theory.tie_pvalues if solution.theory else solution.tie_test
    return kind(
        converged=solution.rotation.converged,
        n_iter=solution.rotation.n_iter,
        _method=method,
        _options=options,
        _chosen=dict(solution.chosen),
        _components=components,
        _shown=np.arange(n_shown),
        _layout=layout,
        _missing=missing,
        _reduced=sample.pca_components is not None and sample.pca_components < sample.p,
        _theory=solution.theory,
        _tie_test=tie_test if in_memory else None,
        _details=dict(solution.details),
    )


def warn_of_rank(whitening: Whitening, layout: Layout, pca_components: int | None = None) -> None:
    if len(whitening.matrix) < (pca_components or layout.n_channels):
        warn(rank_message(whitening, layout), RankWarning)


def rank_message(whitening: Whitening, layout: Layout) -> str:
    """Which columns are constant or depend on the others."""

    def named(mask: Array) -> str:
        columns = range(layout.n_channels) if layout.columns is None else layout.channels
        names = [repr(columns[j]) for j in np.flatnonzero(mask)]
        return f"column{'s' * (len(names) > 1)} {format_list(names)}"

    causes = []
    constant = whitening.scales == 0
    if constant.any():
        causes.append(f"{named(constant)} {'are' if constant.sum() > 1 else 'is'} constant")
    involved = np.linalg.norm(whitening.relations, axis=0) > 1e-3
    if involved.any():
        total = np.linalg.norm(whitening.inverse[involved].sum(axis=0))
        if involved.sum() == 2:
            causes.append(f"{named(involved)} are duplicates, up to scale")
        elif total < 1e-3 * whitening.scales[involved].min():
            causes.append(f"{named(involved)} sum to a constant, as after an average reference")
        else:
            causes.append(f"{named(involved)} are linearly dependent")
    rank = len(whitening.matrix)
    return (
        f"x has rank {rank} but {layout.n_channels} columns: {'; '.join(causes)}. "
        f"The fit has {rank} component{'s' * (rank > 1)}."
    )
