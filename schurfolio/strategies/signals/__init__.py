"""From a signal, ours or a user's, to yearly expected returns."""

from collections.abc import Collection

import numpy as np

from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.signals.base import Signal
from schurfolio.strategies.signals.equilibrium import equilibrium
from schurfolio.strategies.signals.history import momentum, reversal, shrunk_mean
from schurfolio.strategies.signals.views import tilted
from schurfolio.strategies.snapshot import Snapshot, neutral_where_missing

SIGNALS = {
    "mean": Signal(shrunk_mean),
    "momentum": Signal(momentum, is_score=True),
    "reversal": Signal(reversal, is_score=True),
    "equilibrium": Signal(equilibrium, per_aversion=True),
}
USUAL_IC = 0.05  # a good signal's, by Grinold and Kahn's reckoning


def expected_returns(now: Snapshot, name: str | None, ic: float | None, aversion: float) -> Vector:
    """What a signal expects each asset to earn over cash in a year, with any views taken in.

    A score, and the returns of an equilibrium, are already measured from the cash rate.

    Parameters
    ----------
    now
        The decision's snapshot.
    name
        One of the user's signals, or else of `SIGNALS`. None is the user's only one, or "mean".
    ic
        The information coefficient of a score, whose returns are ic x volatility x z-score.
    aversion
        The risk aversion of an investor who would hold the benchmark.
    """
    given, ic = now.inputs.signals, ic or now.inputs.ic
    name = chosen(name, given)
    cash = now.inputs.cash_rate
    if name in given:
        values, is_excess = given[name], bool(ic)
    else:
        signal = SIGNALS[name]
        values = signal.compute(now) * (aversion if signal.per_aversion else 1)
        ic = (ic or USUAL_IC) if signal.is_score else None
        is_excess = signal.is_score or signal.per_aversion
    values = _as_returns(values, ic, now) if ic else neutral_where_missing(values)
    totals = values + cash * is_excess  # as views are stated
    views = now.inputs.views
    return (tilted(totals, now.risk, views) if views else totals) - cash


def chosen(name: str | None, given: Collection[str]) -> str:
    """The signal that an allocator means by `name`, among the `given` ones and ours."""
    if name is None and len(given) > 1:
        raise InputError(f"Name one of the signals, as in mean-variance:signal={min(given)}.")
    name = next(iter(given), "mean") if name is None else str(name)
    if name not in given and name not in SIGNALS:
        raise unknown("signal", name, [*given, *SIGNALS])
    return name


def _as_returns(scores: Vector, ic: float, now: Snapshot) -> Vector:
    known = scores[~np.isnan(scores)]
    if not len(known) or known.min() == known.max():
        return np.zeros(len(scores))
    standardised = np.nan_to_num((scores - known.mean()) / known.std())
    return ic * np.sqrt(now.risk.variances * now.periods_per_year) * standardised
