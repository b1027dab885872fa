"""This module turns a blend of signals into each asset's yearly expected return."""

from collections.abc import Mapping

import numpy as np

from schurfolio.numerics.arrays import Vector
from schurfolio.numerics.scores import z_scores
from schurfolio.strategies.signals.decay import discounted
from schurfolio.strategies.signals.registry import SIGNALS
from schurfolio.strategies.signals.views import posterior_returns
from schurfolio.strategies.snapshot import Snapshot, neutral_where_missing

USUAL_IC = 0.05  # the information coefficient of a good signal, according to Grinold and Kahn


def expected_returns(
    now: Snapshot, multiples: Mapping[str, float], ics: Mapping[str, float], aversion: float
) -> Vector:
    """Return each asset's expected yearly return over cash, from some signals and any views.

    Each signal is discounted by its own decay, if the book takes time to act on it.

    Parameters
    ----------
    now
        The decision's snapshot.
    multiples
        The multiple of each signal in the blend, by its name among the user's or in `SIGNALS`.
    ics
        The correlation of each score with a year's return. A signal without one is read as returns.
    aversion
        The risk aversion of an investor who would hold the benchmark.
    """
    given, cash, pace = now.inputs.signals, now.inputs.cash_rate, now.inputs.pace
    parts, totals = {}, {}
    for name, multiple in multiples.items():
        built_in = None if name in given else SIGNALS[name]
        values = given[name] if built_in is None else built_in.compute(now)
        if name in ics:
            parts[name] = _as_returns(values, ics[name], now)
        elif built_in and built_in.per_aversion:
            parts[name] = aversion * values
        else:
            parts[name], totals[name] = neutral_where_missing(values), multiple
    # Scores and an equilibrium are measured from cash already. The others bear its rate once.
    borne = cash / (sum(totals.values()) or np.inf)
    expected = np.zeros(len(now.risk.assets))
    for name, values in parts.items():
        excess = values - borne * (name in totals)
        expected += multiples[name] * (discounted(excess, pace, name) if pace else excess)
    if views := now.inputs.views:  # they are stated as total returns
        return posterior_returns(expected + cash, now.risk, views) - cash
    return expected


def yearly_ic(ic: float, horizon: float | None, periods_per_year: float) -> float:
    """Return the IC with a year's return that expects as much a row as `ic` over `horizon` rows.

    An expected return grows with time, and its noise only with the root of time.
    """
    return ic if horizon is None else ic * (periods_per_year / horizon) ** 0.5


def _as_returns(scores: Vector, ic: float, now: Snapshot) -> Vector:
    """Convert `scores` to yearly returns: ic x volatility x z-score, or 0 for a missing score."""
    return ic * np.sqrt(now.risk.variances * now.periods_per_year) * z_scores(scores)
