"""What a study consists of, and how one replicate of it is drawn, fitted and scored."""

import copy
import functools
import hashlib
import inspect
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tsbss._core.errors import ConvergenceWarning, muting
from tsbss._core.options import check_integer
from tsbss._core.replicates import stream
from tsbss._numerics.metrics import md_index
from tsbss._results.multiset import MultiFit
from tsbss.simulate import Process, mixture

_OWN_COLUMNS = {"model", "method", "n", "repetition", "converged", "seconds", "error"}


class Step(NamedTuple):
    """One of the user's models, methods or metrics."""

    function: Callable[..., Any]
    key: int
    """Selects its random streams. It comes from the name, so no other step can change them."""
    takes_rng: bool


class Outcome(NamedTuple):
    """One row of the table."""

    scores: list[float]
    """The metrics, then whether it converged, its seconds, and the number of sources."""
    error: str


@dataclass(frozen=True)
class Design:
    """Replicates are numbered repetition by repetition, so that more of them only extend a run."""

    models: dict[str, Step]
    methods: dict[str, Step]
    metrics: dict[str, Step]
    sizes: tuple[int, ...]
    entropy: int

    @functools.cached_property
    def cells(self) -> list[tuple[str, int]]:
        return [(model, n) for model in self.models for n in self.sizes]

    def draw(self, model: str, n: int, repetition: int) -> Any:
        step = self.models[model]
        rng = stream(self.entropy, step.key, n, repetition)
        return step.function(n, rng=rng) if step.takes_rng else step.function(n, rng)

    def fit(self, method: str, truth: Any, where: tuple[str, int, int]) -> Any:
        x = getattr(truth, "x", truth)  # copied, since a method may overwrite its input
        x = x.copy("K") if type(x) is np.ndarray and x.dtype.kind != "O" else copy.deepcopy(x)
        return self._call(self.methods[method], where, x)

    def outcomes(self, number: int) -> list[Outcome]:
        """Every method's row for one draw."""
        repetition, cell = divmod(number, len(self.cells))
        where = (*self.cells[cell], repetition)
        truth = self.draw(*where)
        with muting(ConvergenceWarning):
            return [self._outcome(method, truth, where) for method in self.methods]

    def _outcome(self, method: str, truth: Any, where: tuple[str, int, int]) -> Outcome:
        scores, error, start = [np.nan] * len(self.metrics), "", time.perf_counter()
        try:
            fit = self.fit(method, truth, where)
        except Exception as failure:
            return Outcome([*scores, False, time.perf_counter() - start, np.nan], _said(failure))
        seconds = time.perf_counter() - start
        for place, (name, metric) in enumerate(self.metrics.items()):
            try:
                scores[place] = _number(self._call(metric, where, fit, truth))
            except Exception as failure:
                error = error or f"Metric {name!r}: {_said(failure)}"
        mixing = getattr(truth, "mixing", None)
        p = mixing.shape[1] if getattr(mixing, "ndim", 0) == 2 else np.nan  # type: ignore[union-attr]
        return Outcome([*scores, bool(getattr(fit, "converged", True)), seconds, p], error)

    def _call(self, step: Step, where: tuple[str, int, int], *arguments: Any) -> Any:
        if not step.takes_rng:
            return step.function(*arguments)
        model, n, repetition = where
        rng = stream(self.entropy, self.models[model].key, n, repetition, step.key)
        return step.function(*arguments, rng=rng)


def declare(models: Any, methods: Any, metrics: Any, n: Any, entropy: int) -> Design:
    """Check the user's declaration."""
    models = models if isinstance(models, Mapping) else {"model": models}
    models = {name: _as_model(name, model) for name, model in models.items()}
    metrics = _steps("metrics", {"md": md} if metrics is None else metrics)
    if taken := metrics.keys() & _OWN_COLUMNS:
        raise ValueError(f"metrics must not be named {min(taken)!r}: the table has such a column.")
    sizes = tuple(check_integer("n", size) for size in (n if isinstance(n, Iterable) else [n]))
    if not sizes or len(set(sizes)) < len(sizes):
        raise ValueError(f"n must be a length, or a sequence of different ones; got {n!r}.")
    return Design(_steps("models", models), _steps("methods", methods), metrics, sizes, entropy)


def md(fit: Any, truth: Any) -> float:
    """The default metric; for several sets, their mean. A method may return just its matrix."""
    if not hasattr(truth, "mixing"):
        raise TypeError("The model gave no .mixing to compare with; give other metrics.")
    if isinstance(fit, MultiFit):
        return float(np.mean([own.md_index(a) for own, a in zip(fit, truth.mixing, strict=True)]))
    if hasattr(fit, "md_index"):
        return fit.md_index(truth.mixing)
    return md_index(getattr(fit, "unmixing", fit), truth.mixing)


def _as_model(name: object, model: Any) -> Callable[..., Any]:
    if callable(model):
        return model
    if isinstance(model, Sequence) and model and all(isinstance(s, Process) for s in model):
        return functools.partial(mixture, list(model))
    raise TypeError(
        f"Model {name!r} must be a list of processes from tsbss.simulate, or a function of n and "
        f"rng; got {model!r}."
    )


def _steps(argument: str, given: Any) -> dict[str, Step]:
    if isinstance(given, Mapping):
        named = [(str(name), function) for name, function in given.items()]
    else:
        functions = given if isinstance(given, list | tuple) else [given]
        named = [(getattr(getattr(f, "func", f), "__name__", repr(f)), f) for f in functions]
    if not named or len(dict(named)) < len(named):
        raise ValueError(
            f"{argument} must be a dictionary with one or more different names; got "
            f"{[name for name, _ in named]}."
        )
    for name, function in named:
        if not callable(function):
            raise TypeError(f"{argument} must be functions, but {name!r} is {function!r}.")
    return {name: Step(f, _key(f"{argument} {name}"), _takes_rng(f)) for name, f in named}


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little")


def _takes_rng(function: Callable[..., Any]) -> bool:
    try:
        return "rng" in inspect.signature(function).parameters
    except ValueError:  # some compiled functions have no signature
        return False


def _number(value: Any) -> float:
    if isinstance(value, float | Real | np.bool_):
        return float(value)
    raise TypeError(f"A metric must be one number or truth value; got {type(value).__name__}.")


def _said(failure: Exception) -> str:
    return f"{type(failure).__name__}: {failure}"
