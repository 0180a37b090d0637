"""Checks of the options that mean one thing everywhere."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from tsbss._numerics.arrays import Indices

Lags: TypeAlias = int | Sequence[int] | Indices
Missing: TypeAlias = Literal["raise", "skip"]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
Selection: TypeAlias = Hashable | Iterable[Hashable]
"""Components or channels, each given by its 0-based position or by its label."""

TOL = 1e-7
MAX_ITER = 1000


class SharedOptions(TypedDict, total=False):
    """The options that every estimator takes."""

    n_components: int | None
    pca_components: int | None
    missing: Missing


def is_integer(value: object) -> bool:
    return type(value) is not bool and isinstance(value, (int, np.integer))


def check_integer(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    if is_integer(value) and low <= value and (high is None or value <= high):
        return int(value)
    rule = f"of at least {low}" if high is None else f"from {low} to {high}"
    error = ValueError if isinstance(value, Real) else TypeError
    raise error(f"{name} must be an integer {rule}; got {value!r}.")


def check_number(name: str, value: Any, low: float, high: float, *, closed: bool = False) -> float:
    is_number = type(value) is not bool and isinstance(value, (float, int, np.number))
    if is_number and (low <= value <= high if closed else low < value < high):
        return float(value)
    rule = f"from {low:g} to {high:g}" if closed else f"above {low:g} and below {high:g}"
    rule = rule.removesuffix(" and below inf").removesuffix(" to inf")
    raise (ValueError if is_number else TypeError)(
        f"{name} must be a number {rule}; got {value!r}."
    )


def check_stopping(tol: Any, max_iter: Any) -> dict[str, Any]:
    return {"tol": check_number("tol", tol, 0, 1), "max_iter": check_integer("max_iter", max_iter)}


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_lags(lags: Any, longest: int, *, name: str = "lags", first: int = 1) -> Indices:
    """The lags that the option stands for, given the length of the longest unbroken stretch."""
    if is_integer(lags):
        largest = check_integer(name, lags, first)
        chosen: Sequence[int] = range(first, largest + 1)
    elif hasattr(lags, "__iter__") and not isinstance(lags, str):
        chosen = [check_integer(f"Each of {name}", _plain(lag), first) for lag in lags]
        if not chosen:
            raise ValueError(f"{name} is empty; give the largest lag or a sequence of lags.")
        if len(set(chosen)) < len(chosen):
            repeated = next(lag for lag in chosen if chosen.count(lag) > 1)
            raise ValueError(f"{name} must not repeat a lag; got {repeated} more than once.")
        largest = max(chosen)
    else:
        error = ValueError if isinstance(lags, Real) else TypeError
        raise error(f"{name} must be an integer or a sequence of integers; got {lags!r}.")
    if largest >= longest:
        raise ValueError(
            f"{name} reaches {largest}, which leaves no pairs of observations: the longest "
            f"unbroken stretch of x has {longest} rows. Use lags below {longest}."
        )
    return np.fromiter(chosen, np.int64, len(chosen))


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def check_positions(name: str, selection: Selection, labels: Sequence[Hashable]) -> list[int]:
    """The positions of the selected labels. Where labels are integers, an integer is a label."""
    single = isinstance(selection, str) or not isinstance(selection, Iterable)
    if isinstance(selection, tuple) and selection in labels:
        single = True
    by_position = not any(map(is_integer, labels))
    items: Any = [selection] if single else selection
    positions = []
    for item in items:
        if by_position and is_integer(item) and 0 <= item < len(labels):
            positions.append(int(item))
        elif not isinstance(item, bool | np.bool_) and labels.count(item) == 1:
            positions.append(labels.index(item))
        else:
            shown = ", ".join(map(str, labels if len(labels) < 9 else [*labels[:7], "..."]))
            numbers = f"positions from 0 to {len(labels) - 1} or " if by_position else ""
            raise ValueError(
                f"{name} takes {numbers}labels that occur once ({shown}); got {_plain(item)!r}."
            )
    if len(set(positions)) < len(positions):
        raise ValueError(f"{name} names the same thing twice; got {selection!r}.")
    return positions
