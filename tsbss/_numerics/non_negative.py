"""Non-negative factorisation, and non-negative least squares for many rows at once."""

import numpy as np

from tsbss._numerics.arrays import Array, chunks
from tsbss._numerics.compiled import compiled
from tsbss._numerics.threads import one_blas_thread

_BOLD_STEPS = 6
_MOST_STEPS = 1000
_RIDGE = 1e-13  # keeps dependent patterns solvable
_SWEEPS = 3  # cost less than the products between them
_STRIP = 512


def non_negative_factors(
    rows: Array, k: int, tol: float, max_iter: int, seed: int | None = None
) -> tuple[Array, Array, int]:
    """S, A and the number of iterations, for rows ≈ S A'. A seed makes the start random.

    S and A are improved in turn. Each round starts from an A that has been carried further along
    its last step, with Nesterov's momentum, which is dropped whenever the residual grows.
    """
    size = rows.mean()
    x = np.divide(rows.T, size, order="C")
    with one_blas_thread():
        weights, patterns = _singular_start(x, k) if seed is None else _random_start(x, k, seed)
        ahead, loss, run, first, n_iter = patterns, np.inf, 0, 0.0, 0
        while n_iter < max_iter:
            before, patterns, n_iter = patterns, ahead.copy(), n_iter + 1
            slope = _descend(weights, ahead @ ahead.T, ahead @ x)
            gram, pulls = weights @ weights.T, weights @ x.T
            slope += _descend(patterns, gram, pulls)
            first = first or slope
            if slope <= tol * first:
                break
            last, loss = loss, np.vdot(patterns, gram @ patterns - 2 * pulls)
            run = run + 1 if loss <= last else 0
            ahead = np.maximum(patterns + run / (run + 3) * (patterns - before), 0)
    if not (np.ptp(weights, axis=1).all() and patterns.any(axis=1).all()):
        raise ValueError(f"x does not hold {k} non-negative sources that vary; lower n_components.")
    return weights.T, size * patterns.T, n_iter


def _singular_start(x: Array, k: int) -> tuple[Array, Array]:
    """The larger non-negative half of each singular pair; x's mean, 1, stands for its zeros."""
    axes = np.linalg.eigh(x @ x.T).eigenvectors.T[: -k - 1 : -1]
    halves = [np.maximum([side, -side], 0) for side in (axes @ x, axes)]
    lengths = np.linalg.norm(halves[0], axis=2), np.linalg.norm(halves[1], axis=2)
    larger = (lengths[0] * lengths[1]).argmax(axis=0), np.arange(k)
    balance = np.sqrt((lengths[1][larger] + 1e-100) / (lengths[0][larger] + 1e-100))[:, None]
    weights, patterns = halves[0][larger] * balance, halves[1][larger] / balance
    return np.where(weights > 1e-6, weights, 1.0), np.where(patterns > 1e-6, patterns, 1.0)


def _random_start(x: Array, k: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    patterns, weights = (np.abs(rng.normal(0, k**-0.5, (k, length))) for length in x.shape)
    return weights, patterns


@compiled
def _descend(factor: Array, gram: Array, pulls: Array) -> float:
    """Lower f' gram f - 2 pulls' f for each column f ≥ 0 of `factor`, one entry at a time.

    It returns the size of the projected gradient that the first sweep met.
    """
    k, total, rises = len(factor), 0.0, np.empty(_STRIP)
    for start in range(0, factor.shape[1], _STRIP):
        for step in range(_SWEEPS * k):
            i = step % k
            own, pull = factor[i, start : start + _STRIP], pulls[i, start:]
            for t in range(len(own)):
                rises[t] = pull[t]
            for j in range(0, k - 3, 4):  # four at a time spare most of the stores
                a, b = factor[j, start:], factor[j + 1, start:]
                c, d = factor[j + 2, start:], factor[j + 3, start:]
                u, v, w, z = gram[i, j], gram[i, j + 1], gram[i, j + 2], gram[i, j + 3]
                for t in range(len(own)):
                    rises[t] -= u * a[t] + v * b[t] + w * c[t] + z * d[t]
            for j in range(k - k % 4, k):
                a, u = factor[j, start:], gram[i, j]
                for t in range(len(own)):
                    rises[t] -= u * a[t]
            for t in range(len(own) if step < k else 0):
                total += max(rises[t], -rises[t] * (own[t] > 0))
            reach = 1 / gram[i, i] if gram[i, i] > 0 else 0.0
            for t in range(len(own)):
                own[t] = max(own[t] + reach * rises[t], 0.0)
    return total


def non_negative_weights(rows: Array, patterns: Array, guess: Array | None = None) -> Array:
    """For each row x of T x p, the s ≥ 0 that minimises |x - patterns @ s|, by principal pivoting.

    `guess` says which of the T x k weights are likely to be positive.
    """
    lengths = np.linalg.norm(patterns, axis=0)
    units, k = patterns / lengths, len(lengths)
    gram, weights = units.T @ units + _RIDGE * np.eye(k), rows @ units
    free = np.ones(weights.shape, dtype=bool) if guess is None else guess.copy()
    for some in chunks(len(rows), k * k, 2**19):
        weights[some] = _pivot(gram, weights[some], free[some])
    return weights / lengths


def _pivot(gram: Array, pulls: Array, free: Array) -> Array:
    """Solve for the free weights; then fix those below 0, and free those that would rise."""
    weights, todo = np.zeros_like(pulls), np.arange(len(pulls))
    for step in range(_MOST_STEPS):
        trial = _solve_free(gram, pulls, free)
        weights[todo] = np.maximum(trial, 0)
        slack = 1e-12 * np.abs(pulls).sum(axis=1, keepdims=True)
        wrong = np.where(free, trial, trial @ gram - pulls) < -slack
        if step >= _BOLD_STEPS:  # changing only the first cannot cycle
            wrong &= wrong.cumsum(axis=1) == 1
        unsettled = wrong.any(axis=1)
        todo, pulls, free = todo[unsettled], pulls[unsettled], (free ^ wrong)[unsettled]
        if not len(todo):
            break
    return weights


def _solve_free(gram: Array, pulls: Array, free: Array) -> Array:
    """Rows that have the same weights free share one inverse."""
    k = len(gram)
    keys = free @ (1 << np.arange(k)) if k < 63 else np.arange(len(free))
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    inverses = np.linalg.inv(np.where(free[first, :, None] & free[first, None], gram, np.eye(k)))
    return np.einsum("tij,tj->ti", inverses[kind], pulls * free)
