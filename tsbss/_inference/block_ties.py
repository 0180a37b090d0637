"""Which components have the same autocorrelations, judged from blocks of times or frequencies."""

import numpy as np

from tsbss._core.summary import format_list
from tsbss._inference.ties import LEVEL
from tsbss._numerics.arrays import Array, Indices
from tsbss._theory.f_laws import satterthwaite_pvalue

N_BLOCKS = 16


def tie_pvalues(sums: Array, inflation: Array | float) -> Array:
    """Test for each pair that its lagged 2 x 2 matrices are multiples of the one at lag 0.

    `sums` is blocks x lags x p x p, with lag 0 first, and the blocks are taken as independent. The
    squared distance from proportionality is the same for every rotation of the pair. It is set
    against its variance between blocks times `inflation`, with degrees of freedom matched in two
    moments.
    """
    n_blocks, p = len(sums), sums.shape[-1]
    pvalues, diagonals = np.ones((p, p)), sums.diagonal(axis1=2, axis2=3)
    if n_blocks < 4:
        return pvalues
    totals, inflation = diagonals.sum(axis=0), np.broadcast_to(inflation, (p, p))
    for i in range(p - 1):
        levels = totals[:, i, None] + totals[:, i + 1 :]
        contrasts = (diagonals[..., i, None] - diagonals[..., i + 1 :]) / 2
        parts = np.stack([contrasts, sums[:, :, i, i + 1 :]], axis=1)
        draws = parts[:, :, 1:] - levels[1:] / levels[0] * parts[:, :, :1]
        draws = draws.reshape(n_blocks, -1, p - i - 1).transpose(2, 0, 1)  # pair x block x entry
        mean = draws.mean(axis=1, keepdims=True)
        gram, df = (draws - mean) @ (draws - mean).mT, n_blocks - 1
        trace, square = np.trace(gram, axis1=1, axis2=2), (gram**2).sum(axis=(1, 2))
        distance = n_blocks * df * (mean**2).sum(axis=(1, 2)) / inflation[i, i + 1 :]
        pvalues[i, i + 1 :] = satterthwaite_pvalue(distance, trace, square, df)
    return np.minimum(pvalues, pvalues.T)


def tie_notes(groups: list[Indices], labels: list[str], where: str = "") -> list[str]:
    """A sentence for each group that has a member among the labels, which are the first ones."""
    notes = []
    for group in groups:
        if names := [labels[place] for place in group if place < len(labels)]:
            hidden = len(group) - len(names)
            notes.append(
                f"{where}{format_list(names + [f'{hidden} not kept'] * bool(hidden))} cannot be "
                "told apart: they are determined only as a subspace."
            )
    return notes


def verdict(notes: list[str]) -> list[str]:
    test = f"approximate pairwise tests at an overall level of {LEVEL}"
    if notes:
        return [*notes, f"Any others are distinct ({test})."]
    return [f"Every component is distinct from the others ({test})."]
