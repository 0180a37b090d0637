"""The rotation of one mode from its moments in blocks of time."""

from typing import cast

import numpy as np

from tsbss._core.blocks import Blocks, block_edges, subject_edges
from tsbss._core.errors import require_memory
from tsbss._core.tensors import Mode
from tsbss._methods.block_moments import inverse_root
from tsbss._methods.nonstationary import diagonalize_blocks, nss_td_jd
from tsbss._numerics.arrays import Indices
from tsbss._results.registry import REGISTRY
from tsbss._results.solution import Estimator
from tsbss._results.tensor_estimator import ModeSolution


def blockwise_mode(
    x: Mode, blocks: Blocks, lags: Indices, tol: float, max_iter: int
) -> ModeSolution:
    longest = x.tensor.mode(int(np.argmax(x.tensor.shape)))  # so that all modes get the same blocks
    cuts, subjects = block_edges(blocks, longest, lags), subject_edges(longest)
    details = {"blocks": len(cuts) - 1, "block_edges": cuts}
    if x.n_fibres == 1:
        solve = cast(Estimator, REGISTRY[nss_td_jd.__name__]).solve
        vector = solve(x.tensor.cells, blocks=blocks, lags=lags, tol=tol, max_iter=max_iter)
        filters = vector.rotation.filters @ vector.whitening.matrix
        return ModeSolution(vector.rotation._replace(filters=filters), details)
    count = (len(cuts) - 1) * len(lags)
    require_memory(
        3 * count * x.p**2,
        f"{count:,} matrices of a mode of length {x.p:,}",
        "Use fewer blocks or lags.",
    )
    stack = x.block_autocovariances(cuts, lags)
    within = np.eye(x.p)
    if len(subjects) > 2:  # their baselines are no sources, so whiten again without them
        covariances = x.block_autocovariances(subjects, x.lags([0], first=0))[:, 0]
        pooled = np.average(covariances, axis=0, weights=np.diff(subjects))
        within = inverse_root(pooled, "every subject")
        stack = within @ stack @ within.T
    rotation = diagonalize_blocks(stack, cuts, lags, None, tol, max_iter)
    return ModeSolution(rotation._replace(filters=rotation.filters @ within), details)
