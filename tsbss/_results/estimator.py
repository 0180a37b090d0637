"""The decorator that turns a function of a clean sample into a public estimator."""

import copy
import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Concatenate, ParamSpec, Unpack

import numpy as np
import pandas as pd

from tsbss._core.errors import RankWarning, warn, warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, check_integer, check_stopping
from tsbss._core.recording import is_recording, loaded, summed
from tsbss._core.sample import Sample
from tsbss._core.summary import format_list
from tsbss._core.summed import Summed, refuse_without_sources
from tsbss._numerics.arrays import Array
from tsbss._numerics.sign_rule import signed_matrices
from tsbss._numerics.threads import own_threads
from tsbss._numerics.whitening import Whitening
from tsbss._results.complex_fit import ComplexFit
from tsbss._results.fit import Fit
from tsbss._results.moment_fit import MomentFit
from tsbss._results.registry import Declared, Method, enter
from tsbss._results.separation import Components
from tsbss._results.solution import Estimator, Solution

Options = ParamSpec("Options")

SMALL = 2**15  # values, below which no threads are started
_NO_THREADS = nullcontext()
_SHARED_DEFAULTS: dict[str, Any] = {
    "n_components": None,
    "pca_components": None,
    "missing": "raise",
}

_DOCS = {
    "{x}": """x : array, DataFrame, or a list of them
        Time in the rows and channels in the columns. A list holds segments, such as epochs or
        runs; no lagged pair crosses from one to the next.""",
    "{iteration}": """init : array, optional
        An unmixing matrix to start from. The default start does not depend on the mixing.
    tol : float
        Iteration stops when no direction turns by more than this many radians.
    max_iter : int
        After this many iterations the fit is returned with `converged=False` and a warning.""",
    "{shared}": """n_components : int, optional
        Fit at full rank, and keep this many of the strongest components.
    pca_components : int, optional
        First reduce the data to this many principal components, which depend on the units.
    missing : {"raise", "skip"}
        Whether a row with a missing or infinite value is an error, or a gap that no lagged pair
        spans and where the sources are NaN.""",
}
_LARGE_DOC = """
        A Dask array, or a memory map of more than 1 GiB as float64, is read in one pass. Its fit
        has lazy sources and the classical dimension test, but no standard errors."""
_TOO_LARGE = "Use sobi or amuse, which read them in pieces, or fit a stretch, x[start:stop]."


def estimator(
    title: str,
    *,
    takes_complex: bool = False,
    moments_only: bool = False,
    **declared: Unpack[Declared],
) -> Callable[
    [Callable[Concatenate[Sample, Options], Solution]], Callable[Concatenate[Data, Options], Fit]
]:
    """Register a method, and give it input checks, labels, order, signs and warnings.

    The method's last parameter is `**shared: Unpack[SharedOptions]`, which shows type checkers the
    options that are handled here. Its docstring takes their descriptions from `_DOCS`.
    A method that `takes_complex` data gets them as a complex sample; the others refuse them.
    A method that is `moments_only` calls `whiten` once and never looks at the rows, so it can take
    data that are not in memory.
    """

    def decorate(
        solve: Callable[Concatenate[Sample, Options], Solution],
    ) -> Callable[Concatenate[Data, Options], Fit]:
        signature = _public_signature(solve)
        defaults = {name: p.default for name, p in list(signature.parameters.items())[1:]}

        @functools.wraps(solve)
        def public(x: Data, /, *extra: Any, **given: Any) -> Fit:
            if extra or not given.keys() <= defaults.keys():
                wrong = extra[0] if extra else min(given.keys() - defaults.keys())
                raise TypeError(
                    f"{solve.__name__}() takes the data, then by keyword {', '.join(defaults)}; "
                    f"got {wrong!r}."
                )
            return _fit(record, x, defaults | {name: frozen(v) for name, v in given.items()})

        record = Estimator(
            name=solve.__name__,
            title=title,
            function=public,
            solve=solve,
            takes_complex=takes_complex,
            moments_only=moments_only,
            **declared,
        )
        enter(record)
        vars(public).update(__signature__=signature)
        for placeholder, text in _DOCS.items():
            text += _LARGE_DOC * (moments_only and placeholder == "{x}")
            # Python 3.13 removes a docstring's indentation, and earlier versions keep it.
            doc = inspect.cleandoc(public.__doc__ or "")
            public.__doc__ = doc.replace(placeholder, text.replace("\n    ", "\n"))
        return public

    return decorate


def _public_signature(solve: Callable[..., Solution]) -> inspect.Signature:
    data, *own, _ = inspect.signature(solve).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in _SHARED_DEFAULTS.items()
    ]
    plain = [p.replace(annotation=p.empty) for p in [data, *own, *shared]]
    return inspect.Signature(plain, return_annotation=Fit)


def frozen(option: Any) -> Any:
    """A copy that the caller cannot change later, and that can be read more than once."""
    if isinstance(option, np.ndarray | list):
        return copy.deepcopy(option)
    return tuple(option) if hasattr(option, "__next__") else option


def _fit(method: Estimator, x: Data, options: dict[str, Any]) -> Fit:
    n_components, pca_components, missing = map(options.pop, _SHARED_DEFAULTS)
    if "tol" in options:
        check_stopping(options["tol"], options["max_iter"])
    sample, layout = _read(method, x, options, missing)
    if n_components is not None:
        check_integer("n_components", n_components, 1, sample.p)
    sample = sample.reduced_to(pca_components)

    with own_threads() if layout.n_rows * layout.n_channels > SMALL else _NO_THREADS:
        solution = method.solve(sample, **options)
        fit = assemble(method, options, sample, layout, solution, missing, n_components)
    return fit._linked_to(x) if type(fit) is MomentFit and not isinstance(x, Summed) else fit


def _read(method: Estimator, x: Any, options: dict[str, Any], missing: str) -> tuple[Any, Layout]:
    """A `Sample`, or its stand-in if the data stay where they are."""
    if type(x) in (np.ndarray, pd.DataFrame):
        return read_sample(x, missing, takes_complex=method.takes_complex)
    if method.moments_only and is_recording(x):
        x = summed(x, missing)
    if not isinstance(x, Summed):
        x = loaded(x, method.title, _TOO_LARGE)
        return read_sample(x, missing, takes_complex=method.takes_complex)
    if options.get("whitening") == "lagged" and options["n_sources"] == "auto":
        refuse_without_sources('The robust test behind n_sources="auto"', "Give n_sources.")
    return x, x.layout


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
    if len(whitening.matrix) < (sample.pca_components or layout.n_channels):
        warn(rank_message(whitening, layout), RankWarning)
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


def rank_message(whitening: Whitening, layout: Layout) -> str:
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
