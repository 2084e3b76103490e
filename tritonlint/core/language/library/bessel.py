"""The value rules of libdevice's j0, j1, y0 and y1, which numpy lacks. Each is right to about 1e-10."""

from __future__ import annotations

import math
from typing import Any

_LARGE = 12  # from here on the power series loses more digits than the asymptotic one
_TERMS_OF_POWER_SERIES, _TERMS_OF_ASYMPTOTIC_SERIES = 40, 24


def first_kind(order: int, np: Any, x: Any) -> Any:
    values = _both_kinds(order, np, abs(x))[0]
    return values * np.copysign(1, x) if order else values


def second_kind(order: int, np: Any, x: Any) -> Any:
    return np.where(x < 0, math.nan, np.where(x == 0, -math.inf, _both_kinds(order, np, abs(x))[1]))


def _both_kinds(order: int, np: Any, x: Any) -> list[Any]:
    near, far = _power_series(order, np, np.minimum(x, _LARGE)), _asymptotic_series(order, np, np.maximum(x, _LARGE))
    return [np.where(np.isinf(x), 0, np.where(x < _LARGE, *kind)) for kind in zip(near, far, strict=True)]


def _power_series(order: int, np: Any, x: Any) -> tuple[Any, Any]:
    """Abramowitz and Stegun, 9.1.10 and 9.1.11."""
    term, harmonic_sums = (x / 2) ** order, float(order)
    first, weighted = term, harmonic_sums * term
    for k in range(1, _TERMS_OF_POWER_SERIES):
        term = -term * (x / 2) ** 2 / (k * (k + order))
        harmonic_sums += 1 / k + 1 / (k + order)
        first, weighted = first + term, weighted + harmonic_sums * term
    second = 2 * (np.log(x / 2) + np.euler_gamma) * first - weighted - (2 / x if order else 0)
    return first, second / math.pi


def _asymptotic_series(order: int, np: Any, x: Any) -> tuple[Any, Any]:
    """Abramowitz and Stegun, 9.2.7: the two kinds are the real and imaginary parts of Hankel's function."""
    term = total = np.ones_like(x, complex)
    for k in range(1, _TERMS_OF_ASYMPTOTIC_SERIES):
        term = term * 1j * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * x)
        total = total + term
    hankel = np.sqrt(2 / (math.pi * x)) * np.exp(1j * x) * np.exp(-1j * math.pi * (order / 2 + 1 / 4)) * total
    return hankel.real, hankel.imag
