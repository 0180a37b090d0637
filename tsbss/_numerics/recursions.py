"""Recursions that cannot be vectorised."""

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled


@compiled
def garch_path(shocks: Array, omega: float, alpha: Array, gamma: Array, beta: Array) -> Array:
    """z = σ ε with σ²_t = ω + Σ (α_i + γ_i [z_(t-i) < 0]) z²_(t-i) + Σ β_j σ²_(t-j), from 1."""
    memory = max(len(alpha), len(beta))
    z, variance = np.ones(memory + len(shocks)), np.ones(memory + len(shocks))
    for t in range(memory, len(z)):
        total = omega
        for i in range(len(alpha)):
            past = z[t - 1 - i]
            total += (alpha[i] + gamma[i] * (past < 0)) * past * past
        for j in range(len(beta)):
            total += beta[j] * variance[t - 1 - j]
        variance[t] = total
        z[t] = np.sqrt(total) * shocks[t - memory]
    return z[memory:]


@compiled
def arma_path(shocks: Array, ar_polynomial: Array, ma_polynomial: Array) -> Array:
    """ma(B) / ar(B) of the shocks, from rest; ar starts with 1."""
    z = np.zeros(len(shocks))
    for j, coefficient in enumerate(ma_polynomial):
        later = z[j:]
        for t in range(len(later)):
            later[t] += coefficient * shocks[t]
    # Each step waits for the one before, whose value is therefore kept at hand.
    first, previous = ar_polynomial[1] if len(ar_polynomial) > 1 else 0.0, 0.0
    for t in range(len(z)):
        total = z[t]
        for i in range(2, min(len(ar_polynomial), t + 1)):
            total -= ar_polynomial[i] * z[t - i]
        z[t] = previous = total - first * previous
    return z
