"""Giving the body of a method the face of a public function."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tsbss._results.option_docs import filled


def made_public(
    body: Callable[..., Any],
    fit: Callable[[Any, dict[str, Any]], Any],
    shared: Mapping[str, Any],
    docs: Mapping[str, str],
    returns: type,
) -> Callable[..., Any]:
    """A function with the body's name that calls `fit` with the data and a value for every option.

    Its options are the body's, with those in `shared` and their defaults in place of the body's
    last parameter. `docs` describes the parameters that are not as in `option_docs`.
    """
    data, *own, _ = inspect.signature(body).parameters.values()
    defaults = {parameter.name: parameter.default for parameter in own} | dict(shared)

    @functools.wraps(body)
    def public(x: Any, /, *extra: Any, **given: Any) -> Any:
        if extra or not given.keys() <= defaults.keys():
            wrong = extra[0] if extra else min(given.keys() - defaults.keys())
            raise TypeError(
                f"{body.__name__}() takes the data, then by keyword {', '.join(defaults)}; "
                f"got {wrong!r}."
            )
        return fit(x, defaults | {name: frozen(value) for name, value in given.items()})

    keyword = inspect.Parameter.KEYWORD_ONLY
    options = [inspect.Parameter(name, keyword, default=value) for name, value in defaults.items()]
    parameters = [data.replace(annotation=data.empty), *options]
    vars(public)["__signature__"] = inspect.Signature(parameters, return_annotation=returns)
    public.__doc__ = filled(body.__doc__, docs)
    return public


def frozen(option: Any) -> Any:
    """A copy that the caller cannot change later, and that can be read more than once."""
    if isinstance(option, np.ndarray | list):
        return copy.deepcopy(option)
    return tuple(option) if hasattr(option, "__next__") else option
