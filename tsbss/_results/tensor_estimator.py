"""The decorator that turns a function of one mode into a public estimator for tensor series."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, TypedDict

from tsbss._core.cells import Shape
from tsbss._core.errors import RankWarning, warn, warn_unconverged
from tsbss._core.inputs import Data
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, check_choice, check_integer, check_stopping, is_integer
from tsbss._core.tensors import Mode, read_tensor, whiten_modes
from tsbss._numerics.arrays import Array
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.sign_rule import signed_matrices
from tsbss._numerics.threads import threads_for
from tsbss._numerics.whitening import Whitening
from tsbss._results.assembly import rank_message
from tsbss._results.public import made_public
from tsbss._results.registry import REGISTRY, Method, Statistic, register
from tsbss._results.solution import Solution
from tsbss._results.tensor import TensorFit

Options = ParamSpec("Options")


class TensorOptions(TypedDict, total=False):
    """The options that every tensor method takes."""

    whitening: Literal["once", "iterated"]
    n_components: int | Sequence[int | None] | None
    pca_components: int | Sequence[int | None] | None
    missing: Missing


class ModeSolution(NamedTuple):
    """The rotation of one whitened mode."""

    rotation: Rotation
    details: Mapping[str, Any]


_DEFAULTS = {"whitening": "once", "n_components": None, "pca_components": None, "missing": "raise"}

_DOCS = {
    "{x}": """x : array, or a list of arrays
    T x p_1 x ... x p_r: time is axis 0, and mode m is axis m. A list holds segments; no lagged
    pair crosses from one to the next.""",
    "{blocks}": """blocks : int or sequence of int, optional
    This many blocks of equal length, or the 0-based times at which new blocks begin. By default 12
    blocks, fewer if they are too short for the lags, or one for each subject of a list.""",
    "{shared}": """whitening : {"once", "iterated"}
    "once", as published, whitens each mode by its covariance matrix in x. The result then depends
    on the mixing, units included, to within its sampling error. "iterated" goes on until all modes
    are white together, so that the sources are the same under any mixing of the modes.
n_components : int or one for each mode, optional
    Fit at full rank, and keep this many of each mode's strongest components.
pca_components : int or one for each mode, optional
    First reduce each mode to this many principal components. None leaves a mode whole.
missing : {"raise", "skip"}
    Whether a time at which any cell is missing or infinite is an error, or a gap that no lagged
    pair spans and where the sources are NaN.""",
}


def modewise(
    title: str, *, uses: tuple[Statistic, ...], assumes: str
) -> Callable[
    [Callable[Concatenate[Mode, Options], ModeSolution]],
    Callable[Concatenate[Data, Options], TensorFit],
]:
    """Register a method that rotates each mode of the whitened series in turn.

    Its last parameter is `**shared: Unpack[TensorOptions]`, the options that are handled here.
    """

    def decorate(
        solve: Callable[Concatenate[Mode, Options], ModeSolution],
    ) -> Callable[Concatenate[Data, Options], TensorFit]:
        def fit(x: Data, options: dict[str, Any]) -> TensorFit:
            return _fit(REGISTRY[solve.__name__], solve, x, options)

        public = made_public(solve, fit, _DEFAULTS, _DOCS, TensorFit)
        enter = register(title, uses=uses, assumes=assumes, answer="tensor", equivariant=False)
        return enter(public)

    return decorate


def _fit(
    method: Method, solve: Callable[..., ModeSolution], x: Data, options: dict[str, Any]
) -> TensorFit:
    whitening, n_components, pca_components, missing = map(options.pop, _DEFAULTS)
    iterate = check_choice("whitening", whitening, ("once", "iterated")) == "iterated"
    if "tol" in options:
        check_stopping(options["tol"], options["max_iter"])
    tensor, layout = read_tensor(x, missing)
    mean, limits = tensor.cells.mean, _per_mode("pca_components", pca_components, tensor.shape)

    with threads_for(tensor.cells.values.size):
        white, whitenings = whiten_modes(tensor, limits, iterate)
        kept = _per_mode("n_components", n_components, white.shape)
        solutions = [solve(white.mode(m), **options) for m in range(len(whitenings))]
        rotations = [solution.rotation for solution in solutions]
        unmixing, mixing, strengths, turns = [], [], [], []
        for solution in map(Solution, whitenings, rotations):
            filters, ordered_strengths = solution.ordered()
            forward, back = signed_matrices(filters, solution.whitening)
            unmixing.append(forward)
            mixing.append(back)
            strengths.append(ordered_strengths)
            turns.append(_with_signs_of(back, filters, solution.whitening))
        sources = white.multiplied_in_place(turns)
        share = sources.standardise_in_place()  # 1, unless the filters are not orthogonal

    _warn_of_ranks(whitenings, limits, layout)
    n_iter, converged = max(r.n_iter for r in rotations), all(r.converged for r in rotations)
    if not converged:
        warn_unconverged(method.title, n_iter)
    return TensorFit(
        converged=converged,
        n_iter=n_iter,
        _method=method,
        _options=options | {"whitening": whitening},
        _unmixing=tuple(matrix / share for matrix in unmixing),
        _mixing=tuple(matrix * share for matrix in mixing),
        _strengths=tuple(strengths),
        _sources=sources.cells,
        _mean=mean,
        _kept=tuple(k or p for k, p in zip(kept, sources.shape, strict=True)),
        _layout=layout,
        _missing=missing,
        _details=dict(solutions[0].details) | ({"whitening": whitening} if iterate else {}),
    )


def _with_signs_of(mixing: Array, filters: Array, whitening: Whitening) -> Array:
    """The filters of the white series that belong to this signed mixing matrix."""
    agree = (mixing * (whitening.inverse @ filters.T)).sum(axis=0) > 0
    return filters * (2.0 * agree - 1)[:, None]


def _per_mode(name: str, option: Any, shape: Shape) -> list[int | None]:
    """A count for each mode, or None for all. One integer is the most that any mode gets."""
    if option is None:
        return [None] * len(shape)
    if is_integer(option) or isinstance(option, str) or not isinstance(option, Iterable):
        most = check_integer(name, option, 1, max(shape))
        return [min(most, p) for p in shape]
    counts = list(option)
    if len(counts) != len(shape):
        raise ValueError(
            f"{name} must be an integer or have one for each of the {len(shape)} modes; "
            f"got {option!r}."
        )
    return [
        k if k is None else check_integer(f"{name} of mode {m + 1}", k, 1, p)
        for m, (k, p) in enumerate(zip(counts, shape, strict=True))
    ]


def _warn_of_ranks(whitenings: list[Whitening], limits: list[int | None], layout: Layout) -> None:
    messages = []
    for m, (whitening, limit) in enumerate(zip(whitenings, limits, strict=True)):
        rank, p = whitening.matrix.shape
        if rank < (limit or p) and len(whitenings) == 1:
            messages.append(rank_message(whitening, layout))
        elif rank < (limit or p):
            message = rank_message(whitening, Layout((), False, p, None)).replace("column", "slice")
            messages.append(f"Along axis {m + 1}, {message.removesuffix('.')} in that mode.")
    if messages:
        warn(" ".join(messages), RankWarning)
