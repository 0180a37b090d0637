"""How kernels are compiled.

numba notices a change only in the file of a cached kernel, so a kernel and its compiled helpers
must share one file.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
}


def compiled(function: Function) -> Function:
    """A kernel that releases the GIL, cached beside the source or else in the user's cache."""
    try:
        kernel = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable: compile once per process
        kernel = numba.njit(**_OPTIONS)(function)
    return cast(Function, kernel)


def compiled_tuple(function: Function) -> Function:
    """A kernel that returns a tuple with arrays to Python; other kernels cannot call it.

    numba turns a Ctrl-C that came during such a kernel into a SystemError, which is undone here.
    """
    kernel = compiled(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    return cast(Function, call)


def inlined(function: Function) -> Function:
    """A helper that is compiled into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
