"""Univariate stationary processes with mean 0 and variance 1 in theory, not in each sample."""

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import Seed, check_integer, check_number
from tsbss._numerics.arrays import Array, read_only
from tsbss._numerics.recursions import arma_path, garch_path

_FORGOTTEN = 1e-8  # the weight left on the starting values when sampling begins
_MOST_PERSISTENT = 1 - 1e-6  # beyond this, forgetting them takes over 18 million steps
_SCIPY_NAMES = {
    "normal": "norm",
    "gaussian": "norm",
    "exponential": "expon",
    "lognormal": "lognorm",
}


class Process(ABC):
    """A stationary process with mean 0 and variance 1."""

    is_white = True
    """Whether its values are uncorrelated over time."""

    def sample(self, n: int, rng: Seed = None) -> Array:
        """n consecutive values, stationary from the first."""
        return self._draw(check_integer("n", n), np.random.default_rng(rng))

    @abstractmethod
    def _has_moment(self, order: int) -> bool:
        """Whether the moment of this even order, 4 or more, is finite."""

    @abstractmethod
    def _draw(self, n: int, rng: np.random.Generator) -> Array: ...


class IID(Process):
    """Independent draws from a distribution, shifted and scaled to mean 0 and variance 1.

    Parameters
    ----------
    distribution : str or scipy.stats distribution
        "normal", "uniform", "laplace", "exponential", "t5" and the like, any other name in
        `scipy.stats`, or a distribution from there.
    **parameters
        The shape parameters of a named distribution, as scipy calls them.

    Examples
    --------
    >>> from scipy import stats
    >>> IID("t", df=5), IID("uniform"), IID(stats.beta(2, 4))
    (IID('t', df=5), IID('uniform'), IID(beta(2, 4)))
    """

    def __init__(self, distribution: Any = "normal", **parameters: float) -> None:
        self.distribution, self.parameters = distribution, parameters
        self._is_normal = isinstance(distribution, str) and not parameters
        self._is_normal &= str(distribution) in ("normal", "gaussian", "norm")
        self._mean, self._sd = 0.0, 1.0
        if not self._is_normal:  # which is spared the import of scipy.stats
            self._law = law = _scipy_law(distribution, parameters)
            self._mean = float(law.mean())
            self._sd = float(law.std() if self._is_classic else law.standard_deviation())
        if not (math.isfinite(self._mean) and 0 < self._sd < math.inf):
            raise ValueError(f"distribution must have a finite, positive variance; got {self!r}.")

    def expect(self, function: Callable[[Array], Array]) -> float:
        """The expectation of a function of one standardised draw."""
        from scipy import integrate, stats

        law = stats.norm() if self._is_normal else self._law

        def standardised(value: Array) -> Array:
            z = np.atleast_2d((value - self._mean) / self._sd)  # quadrature passes single numbers
            return np.reshape(function(z), np.shape(value))

        if hasattr(law, "expect"):
            return float(law.expect(standardised))
        return float(integrate.quad(lambda u: standardised(law.icdf(u)), 0, 1)[0])

    @cached_property
    def excess_kurtosis(self) -> float:
        """The fourth moment less 3, or infinity."""
        if self._is_normal:
            return 0.0
        law = self._law
        excess = float(law.stats("k") if self._is_classic else law.kurtosis() - 3)
        return excess if excess >= -2 - 1e-9 else math.inf  # scipy may say NaN

    @property
    def _is_classic(self) -> bool:
        """SciPy has two kinds of distribution, `stats.norm()` and the newer `stats.Normal()`."""
        return hasattr(self._law, "rvs")

    def _has_moment(self, order: int) -> bool:
        if self._is_normal or order == 4 or math.isinf(self.excess_kurtosis):
            return math.isfinite(self.excess_kurtosis)
        # SciPy integrates higher moments whether or not they exist, so ask how fast the tails fall.
        near, far = np.abs(self._tail_quantiles(np.array([1e-10, 1e-12]))).max(axis=0)
        return bool((far / near) ** order < 99)

    def _tail_quantiles(self, tails: Array) -> Array:
        """The standardised values with these probabilities below them, and above them."""
        law = self._law
        ends = (law.ppf, law.isf) if self._is_classic else (law.icdf, law.iccdf)
        return (np.array([end(tails) for end in ends]) - self._mean) / self._sd

    def _density(self, z: Array) -> Array:
        if not hasattr(self._law, "pdf"):
            raise ValueError(f"sources must have densities, but {self!r} is discrete.")
        return self._law.pdf(self._mean + self._sd * z) * self._sd

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        if self._is_normal:
            return rng.standard_normal(n)
        law = self._law
        draws = law.rvs(size=n, random_state=rng) if self._is_classic else law.sample(n, rng=rng)
        return (draws - self._mean) / self._sd

    def __repr__(self) -> str:
        law, parameters = self.distribution, self.parameters
        name = repr(law)
        if hasattr(law, "dist"):
            arguments = [
                *map(str, law.args),
                *(f"{key}={value}" for key, value in law.kwds.items()),
            ]
            name = f"{law.dist.name}({', '.join(arguments)})"
        elif hasattr(law, "name"):
            name = law.name
        return f"IID({', '.join([name, *(f'{key}={value}' for key, value in parameters.items())])})"


class ARMA(Process):
    """z_t = Σ ar_i z_(t-i) + e_t + Σ ma_j e_(t-j), with R's signs, scaled to variance 1.

    Parameters
    ----------
    ar, ma : float or sequence of float
    innovations : process, or what `IID` takes
        The series e, such as `GARCH(0.1, 0.8)` or "t5".

    Examples
    --------
    >>> ARMA(ar=[0.5]).autocorrelations(3)
    array([1.   , 0.5  , 0.25 , 0.125])
    """

    def __init__(self, ar: ArrayLike = (), ma: ArrayLike = (), innovations: Any = "normal") -> None:
        self.ar, self.ma = _coefficients("ar", ar), _coefficients("ma", ma)
        self.innovations = _as_process(innovations)
        self._burn_in = _burn_in(self.ar, f"ar={self.ar.tolist()}") + len(self.ma)
        # In terms of white noise, the process is ma_polynomial(B) / ar_polynomial(B).
        self.ar_polynomial, self.ma_polynomial = np.append(1, -self.ar), np.append(1, self.ma)
        self.noise: Process = self.innovations
        if isinstance(inner := self.innovations, ARMA):
            self.ar_polynomial = np.convolve(self.ar_polynomial, inner.ar_polynomial)
            self.ma_polynomial = np.convolve(self.ma_polynomial, inner.ma_polynomial)
            self.noise, self._burn_in = inner.noise, self._burn_in + inner._burn_in
        self.is_white = not (self.ar_polynomial[1:].any() or self.ma_polynomial[1:].any())
        self.ma_polynomial = self.ma_polynomial / np.sqrt(self._autocovariances(0)[0])

    def autocorrelations(self, max_lag: int) -> Array:
        """The theoretical autocorrelations at lags 0 to `max_lag`."""
        return self._autocovariances(check_integer("max_lag", max_lag, 0))

    def _autocovariances(self, max_lag: int) -> Array:
        """Solve Σ_i a_i γ_(k-i) = Σ_j m_(k+j) ψ_j for the first lags; later ones follow from it."""
        a, m = self.ar_polynomial, self.ma_polynomial
        size = max(len(a), len(m))
        psi = arma_path(np.eye(1, len(m))[0], a, m)
        forcing = np.pad(np.correlate(m, psi, "full")[len(m) - 1 :], (0, size - len(m)))
        system, lag = np.zeros((size, size)), np.arange(size)
        for i, coefficient in enumerate(a):
            system[lag, np.abs(lag - i)] += coefficient
        # The shocks that lead the recursion through these first values, and then leave it alone.
        shocks = np.convolve(np.linalg.solve(system, forcing), a)[:size]
        return arma_path(np.pad(shocks, (0, max_lag))[: max_lag + 1], a, np.ones(1))

    def _has_moment(self, order: int) -> bool:
        return self.noise._has_moment(order)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        noise = self.noise._draw(self._burn_in + n, rng)
        return arma_path(noise, self.ar_polynomial, self.ma_polynomial)[self._burn_in :]

    def __repr__(self) -> str:
        return _call("ARMA", self.innovations, ar=self.ar.tolist(), ma=self.ma.tolist())


class GARCH(Process):
    """z_t = σ_t e_t, with σ²_t = ω + Σ (α_i + γ_i [z_(t-i) < 0]) z²_(t-i) + Σ β_j σ²_(t-j).

    ω is whatever makes the variance 1.

    Parameters
    ----------
    alpha, beta : float or sequence of float
    gamma : float or sequence of float
        What is added to alpha after a negative value, as in the GJR model.
    innovations : `IID`, or what it takes
        The series e. It must be independent over time, or ω would not fix the variance.

    Examples
    --------
    >>> round(GARCH(0.02, 0.85, gamma=0.16).omega, 6)
    0.05
    """

    def __init__(
        self,
        alpha: ArrayLike,
        beta: ArrayLike = (),
        *,
        gamma: ArrayLike = (),
        innovations: Any = "normal",
    ) -> None:
        self.alpha, self.beta = _coefficients("alpha", alpha), _coefficients("beta", beta)
        self.gamma, noise = _coefficients("gamma", gamma), _as_process(innovations)
        if not isinstance(noise, IID):
            raise ValueError(f"innovations of a GARCH process must be IID; got {noise!r}.")
        self.innovations = noise
        order = max(len(self.alpha), len(self.gamma), len(self.beta))
        a, g, b = (np.pad(c, (0, order - len(c))) for c in (self.alpha, self.gamma, self.beta))
        if (np.concatenate([a, a + g, b]) < 0).any():
            raise ValueError(f"alpha, alpha + gamma and beta must not be negative; got {self!r}.")
        below = noise.expect(lambda e: np.minimum(e, 0) ** 2) if g.any() else 0.0
        persistence = a + below * g + b
        self._burn_in = _burn_in(persistence, f"{self!r}, with persistence {persistence.sum():g},")
        self.omega, self._padded = float(1 - persistence.sum()), (a, g, b)

    def _has_moment(self, order: int) -> bool:
        """σ² leads a state that each step multiplies by B + e² C, where C depends on e's sign.

        The moment is finite if the mean of that matrix's Kronecker power order / 2 contracts.
        """
        if not self.innovations._has_moment(order):
            return False
        a, g, b = self._padded
        first = np.eye(1, len(a))
        steady = np.outer(b, first) + np.eye(len(a), k=1)

        def partial_moment(power: int, negative: bool) -> float:
            return self.innovations.expect(lambda e: e**power * ((e < 0) == negative))

        mean = np.zeros((len(a) ** (order // 2),) * 2)
        for negative in (False, True):
            factors = (steady, np.outer(a + negative * g, first))
            moments = [partial_moment(power, negative) for power in range(0, order + 1, 2)]
            for picks in itertools.product((0, 1), repeat=order // 2):
                mean += moments[sum(picks)] * reduce(np.kron, (factors[pick] for pick in picks))
        return bool(np.abs(np.linalg.eigvals(mean)).max(initial=0) < 1)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        shocks = self.innovations._draw(self._burn_in + n, rng)
        return garch_path(shocks, self.omega, *self._padded)[self._burn_in :]

    def __repr__(self) -> str:
        given = {name: getattr(self, name).tolist() for name in ("alpha", "beta", "gamma")}
        return _call("GARCH", self.innovations, **given)


class SV(Process):
    """Stochastic volatility: z_t = exp(h_t / 2) e_t, with h_t = μ + φ (h_(t-1) - μ) + σ η_t.

    η is standard normal and independent of e, and μ is whatever makes the variance 1.

    Parameters
    ----------
    phi : float
        The persistence of the log variance h, between -1 and 1.
    sigma : float
        The standard deviation of its shocks.
    innovations : white process, or what `IID` takes
        The series e.

    Examples
    --------
    >>> SV(0.95, 0.4).sample(3, rng=1).shape
    (3,)
    """

    def __init__(self, phi: float, sigma: float, innovations: Any = "normal") -> None:
        self.phi = check_number("phi, for a stationary process,", phi, -1, 1)
        self.sigma = check_number("sigma", sigma, 0, math.inf, closed=True)
        self.innovations = _as_process(innovations)
        if not self.innovations.is_white:
            raise ValueError(
                f"innovations of an SV process must be white noise; got {self.innovations!r}. "
                "For autocorrelation too, use ARMA(..., innovations=SV(...))."
            )

    def volatility(self, n: int, rng: Seed = None) -> Array:
        """n values of exp(h / 2). Several series multiplied by one such path share a volatility."""
        variance = self.sigma**2 / (1 - self.phi**2)
        shocks = self.sigma * np.random.default_rng(rng).standard_normal(check_integer("n", n))
        shocks[0] /= math.sqrt(1 - self.phi**2)  # the first value has the stationary law
        return np.exp(arma_path(shocks, np.array([1, -self.phi]), np.ones(1)) / 2 - variance / 4)

    def _has_moment(self, order: int) -> bool:
        return self.innovations._has_moment(order)  # a lognormal volatility has all moments

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.volatility(n, rng) * self.innovations._draw(n, rng)

    def __repr__(self) -> str:
        return _call("SV", self.innovations, phi=self.phi, sigma=self.sigma)


def _as_process(innovations: Any) -> Process:
    return innovations if isinstance(innovations, Process) else IID(innovations)


def _scipy_law(distribution: Any, parameters: dict[str, float]) -> Any:
    from scipy import stats

    law = distribution
    if isinstance(law, str):
        if student := re.fullmatch(r"t(\d+\.?\d*)", law):
            return stats.t(float(student[1]), **parameters)
        law = getattr(stats, _SCIPY_NAMES.get(law, law), None)
    if isinstance(law, stats.rv_continuous | stats.rv_discrete):
        if law.shapes and not parameters:
            raise ValueError(f"distribution {law.name!r} needs the parameters {law.shapes}.")
        return law(**parameters)
    if hasattr(law, "dist") or hasattr(law, "standard_deviation"):
        return law
    raise (ValueError if isinstance(distribution, str) else TypeError)(
        'distribution must be a name such as "normal", "uniform", "laplace", "exponential" or '
        f'"t5", or a distribution from scipy.stats; got {distribution!r}.'
    )


def _coefficients(name: str, values: ArrayLike) -> Array:
    array = np.atleast_1d(values)
    if array.ndim > 1 or array.dtype.kind not in "fiu" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a finite number or a sequence of them; got {values!r}.")
    return read_only(array.astype(float))


def _burn_in(feedback: Array, described: str) -> int:
    """How long the recursion y_t = Σ feedback_i y_(t-i) takes to forget its start."""
    radius = np.abs(np.roots(np.append(1, -feedback))).max(initial=0)
    if radius > _MOST_PERSISTENT:
        verdict = "is not stationary" if radius > 1 - 1e-12 else "is too close to non-stationary"
        raise ValueError(
            f"{described} {verdict}: its slowest mode changes by a factor of {radius:.8g} a step, "
            f"and the limit is {_MOST_PERSISTENT}. Use smaller coefficients."
        )
    return len(feedback) + (math.ceil(math.log(_FORGOTTEN) / math.log(radius)) if radius else 0)


def _call(name: str, innovations: Process, **parameters: Any) -> str:
    arguments = [f"{key}={value}" for key, value in parameters.items() if value != []]
    if repr(innovations) != "IID('normal')":
        arguments.append(f"innovations={innovations!r}")
    return f"{name}({', '.join(arguments)})"
