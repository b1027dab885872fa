"""Correcting the variance that a covariance gives for a portfolio which was optimised on it."""

from typing import NamedTuple

import numpy as np

from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import TINY, Matrix, Vector
from schurfolio.numerics.compiled import lean_kernel

_NEUTRAL = 0.1  # a book's net over its gross, from where it is not neutral at all


class Bias(NamedTuple):
    """How the variance of a portfolio that was optimised on C differs from w'Cw.

    An invested book loses the share `optimism` of its gain over `equal`, the variance of equal
    weights. A neutral book, or a difference from a benchmark, has `active` w'Cw + |trends w|^2.
    """

    optimism: float = 0.0
    equal: float = 0.0
    active: float = 1.0
    trends: Matrix = np.zeros((0, 0))


UNBIASED = Bias()


@lean_kernel
def calibrated(variance: float, weights: Vector, bias: Bias, is_active: bool) -> float:
    """Return the forecast variance of `weights`, whose w'Cw is `variance`.

    If `is_active`, they are the differences between a portfolio's weights and a benchmark's.
    """
    hedged = bias.active * variance
    for k in range(len(bias.trends)):
        hedged += linalg.dot(bias.trends[k], weights) ** 2
    if is_active:
        return hedged
    net, gross = 0.0, TINY
    for weight in weights:
        net, gross = net + weight, gross + abs(weight)
    neutrality = max(1 - abs(net) / (_NEUTRAL * gross), 0.0)
    invested = variance + bias.optimism * max(bias.equal * net**2 - variance, 0.0)
    return neutrality * hedged + (1 - neutrality) * invested
