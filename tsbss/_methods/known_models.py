"""A model given by its sources' laws and its mixing: the checks, and the form of its limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import check_integer
from tsbss._inference.covariance import Covariance, Estimate
from tsbss._numerics.arrays import Array, Indices
from tsbss._theory.errors import RelativeError
from tsbss.simulate import Process

UNITS_NOTE = "In parentheses: the limits of the standard errors times the root of T."


def check_sources(sources: Sequence[Process]) -> int:
    if not (isinstance(sources, Sequence) and all(isinstance(s, Process) for s in sources)):
        raise TypeError(f"sources must be a list of ARMA, GARCH, SV or IID; got {sources!r}.")
    return check_integer("The number of sources", len(sources), 2)


def check_mixing(mixing: ArrayLike | None, p: int) -> Array:
    matrix = np.eye(p) if mixing is None else np.array(mixing, dtype=float)
    if matrix.shape != (p, p) or not np.isfinite(matrix).all():
        raise ValueError(
            f"mixing must be a finite {p} x {p} matrix, for {p} sources; got shape {matrix.shape}."
        )
    sizes = np.abs(matrix).max(axis=1, keepdims=True)  # the channels' units do not matter
    if (rank := np.linalg.matrix_rank(matrix / np.where(sizes > 0, sizes, 1))) < p:
        raise ValueError(f"mixing must be invertible; got rank {rank} for {p} sources.")
    return matrix


def closed_form(label: str, error: RelativeError, mixing: Array, order: Indices) -> Covariance:
    """An exact limit, from an error whose rows belong to the sources in this order."""
    return Covariance(
        label, 1, error, true_estimate(mixing, order), monte_carlo_error=0.0, _notes=(UNITS_NOTE,)
    )


def true_estimate(mixing: Array, order: Indices) -> Estimate:
    channels: Any = [f"X{j + 1}" for j in range(len(mixing))]
    return Estimate(np.linalg.inv(mixing)[order], mixing[:, order], order.argsort(), channels)
