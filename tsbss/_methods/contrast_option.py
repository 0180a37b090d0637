"""FastICA's `contrast` option: a name, the user's own functions, or a list to choose from."""

from itertools import pairwise
from typing import Any, Literal

import numpy as np

from tsbss._core.options import check_choice
from tsbss._numerics.functions import CONTRASTS, Elementwise, Function

Contrast = Literal["logcosh", "exp", "cube"] | tuple[Elementwise, Elementwise, Elementwise]


def offers_choice(contrast: Any) -> bool:
    return isinstance(contrast, list) or (isinstance(contrast, str) and contrast == "auto")


def read_contrasts(contrast: Any) -> tuple[list[str], list[Function]]:
    """The name and the function of each contrast that the option stands for."""
    if not offers_choice(contrast):
        contrast = [contrast]
    elif contrast == "auto":
        contrast = list(CONTRASTS)
    elif not contrast:
        raise ValueError('contrast is an empty list; give at least one contrast, or "auto".')
    names = [c if isinstance(c, str) else f"own {n + 1}" for n, c in enumerate(contrast)]
    return ["own"] if names == ["own 1"] else names, list(map(_as_function, contrast))


def _as_function(contrast: Any) -> Function:
    if isinstance(contrast, str):
        return CONTRASTS[check_choice("contrast", contrast, CONTRASTS)]
    if not (isinstance(contrast, tuple) and len(contrast) == 3 and all(map(callable, contrast))):
        raise TypeError(
            f"contrast must be a name, or a tuple of G and its two derivatives; got {contrast!r}."
        )
    function, points, step = Function(*contrast), np.array([[-2.1, -0.6, 0.3, 1.4]]), 1e-5
    for integral, derivative in pairwise(contrast):
        slopes = (integral(points + step) - integral(points - step)) / (2 * step)
        if np.shape(derivative(points)) != points.shape or not np.allclose(
            derivative(points), slopes, atol=1e-6
        ):
            raise ValueError(
                "contrast must be elementwise functions G, G' and G'', but one is not the "
                "derivative of the one before."
            )
    return function
