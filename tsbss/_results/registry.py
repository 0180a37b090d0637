"""The record of every public method and of what it promises."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Required, TypedDict, TypeVar, Unpack

from tsbss._results.option_docs import filled

Statistic = Literal[
    "variance",
    "autocorrelation",
    "volatility",
    "non-Gaussianity",
    "non-stationarity",
    "non-negativity",
    "dependence between sets",
    "a response",
]
Answer = Literal[
    "vector",
    "supervised",
    "image",
    "tensor",
    "multi-set",
    "time-varying",
    "mixing-only",
    "convolutive",
]
Problem = Literal["SDU", "MDU", "SDM", "MDM"]
"""Single or Multiple Data sets, with Unidimensional or Multidimensional sources."""
Inference = Literal["sandwich", "gaussian", "linear", "iid", "column errors", "dimension"]

SECOND_ORDER: tuple[Inference, ...] = ("sandwich", "gaussian", "linear", "dimension")

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Method:
    """What a method declares; the contract suite tests that."""

    name: str
    title: str
    uses: tuple[Statistic, ...]
    """What must set the sources apart."""
    assumes: str
    """What the sources must be like, in a few words."""
    function: Callable[..., Any] = field(repr=False)
    inference: tuple[Inference, ...] = ()
    """What its theory gives under the default options: kinds of standard error, and tests of q."""
    equivariant: bool = True
    """Whether the sources are the same under any mixing."""
    answer: Answer = "vector"
    problem: Problem = "SDU"
    noisy: bool = False
    """Whether the model is one series of `n_components` sources plus noise in every channel."""

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.function, "estimator")  # only the public function has a name


class Declared(TypedDict, total=False):
    """The fields of a `Method` that every decorator passes on."""

    uses: Required[tuple[Statistic, ...]]
    assumes: Required[str]
    inference: tuple[Inference, ...]
    equivariant: bool
    problem: Problem


REGISTRY: dict[str, Method] = {}


def enter(record: Method) -> None:
    """Register a method, and complete its docstring."""
    record.function.__doc__ = filled(record.function.__doc__)
    REGISTRY[record.name] = vars(record.function)["estimator"] = record


def register(
    title: str, *, answer: Answer, noisy: bool = False, **declared: Unpack[Declared]
) -> Callable[[Function], Function]:
    """Register a method that reads its own input, because that is not one vector series."""

    def decorate(function: Function) -> Function:
        name = function.__name__
        enter(
            Method(
                name=name, title=title, function=function, answer=answer, noisy=noisy, **declared
            )
        )
        return function

    return decorate
