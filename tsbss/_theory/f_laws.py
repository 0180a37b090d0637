"""P-values of quadratic forms whose covariance is estimated with `df` degrees of freedom."""

from tsbss._numerics.arrays import Array


def hotelling_pvalue(statistic: Array | float, k: int, df: float) -> Array:
    """For m' V⁻¹ m, where m holds k means that are 0 in truth and V is their covariance."""
    from scipy.special import fdtrc

    return fdtrc(k, df - k + 1, statistic * (df - k + 1) / (k * df))


def satterthwaite_pvalue(distance: Array, trace: Array | float, square: Array, df: float) -> Array:
    """For m' m, given tr V and tr V²: an F law that is matched to it in two moments.

    Unlike Hotelling's test it inverts nothing, so there may be more means than degrees of freedom.
    """
    from scipy.special import fdtrc

    trace = trace + 1e-150
    rank = trace**2 / (square + 1e-300)
    return fdtrc(rank, df * rank, distance / trace)
