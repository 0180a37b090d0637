"""Checks of the arguments that several methods and results take."""

from typing import Any

import numpy as np

from tsbss._core.options import Selection, check_integer, check_positions
from tsbss._inference.covariance import MOST_PRINTED


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_n_components(n_components: int | None, p: int) -> None:
    if n_components is not None:
        check_integer("n_components", n_components, 1, p)


def check_belongs(name: str, value: Any, method: str, owner: str) -> None:
    """Refuse a value for an option that only the method `owner` reads."""
    if value is not None and method != owner:
        raise ValueError(
            f'{name} belongs to method="{owner}"; got method="{method}". Leave {name} out, or '
            "change the method."
        )


def keep_or_drop(keep: Any, drop: Any, everything: Any) -> tuple[str, Any]:
    """The name and value of the argument that was given; with neither, `everything` is kept."""
    if drop is None:
        return "keep", everything if keep is None else keep
    if keep is not None:
        raise ValueError(f"Give either keep or drop, not both; got keep={keep!r}, drop={drop!r}.")
    return "drop", drop


def panels(components: Selection | None, labels: list[str]) -> tuple[list[int], str]:
    """The positions of the components to plot, and the end of a title if some are left out."""
    if components is None:
        k = len(labels)
        cut = f", first {MOST_PRINTED} of {k}" if k > MOST_PRINTED else ""
        return list(range(min(k, MOST_PRINTED))), cut
    if not (chosen := check_positions("components", components, labels)):
        raise ValueError("components must name at least one component; got none.")
    return chosen, ""
