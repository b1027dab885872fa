"""The solver's model of one asset's market impact, which costs price x^1.5 for a trade of size x.

The true slope is 1.5 price sqrt(x). The model takes the tangent to that slope at x = root^2, which
makes the cost quadratic. Moving the root after each solve is Newton's method, so a few solves do.
"""

import numpy as np

from schurfolio.numerics.compiled import step

_LEAST_ROOT = 1e-9  # the curvature is infinite at no trade, and this root's square is rounding
_MOST_NEW_ROOT = 1.0  # no trade is expected to be larger than the book, until a solve finds one


@step
def slope(price: float, trade: float) -> float:
    """Return the true cost of trading a little more."""
    return 1.5 * price * np.sqrt(trade)


@step
def modelled_slope(price: float, root: float, trade: float) -> float:
    """Return the model's cost of trading a little more. It is never below the true one."""
    root = max(root, _LEAST_ROOT)
    return 0.75 * price * (root + trade / root)


@step
def quadratic(price: float, root: float, anchor: float, side: float) -> tuple[float, float]:
    """Return the d and b for which the model is d w^2 / 2 - b w, on one `side` of the `anchor`.

    The side is 1 for buying, -1 for selling, and 0 for a weight that is pinned and needs no model.
    """
    root = max(root, _LEAST_ROOT)
    curvature = 0.75 * price / root * abs(side)
    return curvature, curvature * anchor - 0.75 * price * root * side


@step
def settled_root(price: float, variance: float, trade: float, push: float) -> float:
    """Return the root of the trade x at which variance (x - trade) + slope(x) equals `push`.

    That is where the asset would settle alone. Plain Newton steps, which take the last trade as it
    is, swing back and forth where impact outweighs risk.
    """
    total = variance * trade + push
    root = 2 * total / (1.5 * price + np.sqrt(2.25 * price**2 + 4 * variance * total))
    return min(root, max(np.sqrt(trade), _MOST_NEW_ROOT)) if total > 0 else 0.0
