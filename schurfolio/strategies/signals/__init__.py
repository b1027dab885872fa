"""This package turns a signal, whether built in or a user's, into yearly expected returns."""

from collections.abc import Collection

import numpy as np

from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.signals.base import Signal
from schurfolio.strategies.signals.equilibrium import equilibrium
from schurfolio.strategies.signals.history import momentum, reversal, shrunk_mean
from schurfolio.strategies.signals.views import posterior_returns
from schurfolio.strategies.snapshot import Snapshot, neutral_where_missing

SIGNALS = {
    "mean": Signal(shrunk_mean),
    "momentum": Signal(momentum, is_score=True),
    "reversal": Signal(reversal, is_score=True),
    "equilibrium": Signal(equilibrium, per_aversion=True),
}
USUAL_IC = 0.05  # the information coefficient of a good signal, according to Grinold and Kahn


def expected_returns(now: Snapshot, name: str | None, ic: float | None, aversion: float) -> Vector:
    """Return each asset's expected yearly return over cash, from a signal and any views.

    A score, and the returns of an equilibrium, are already measured from the cash rate.

    Parameters
    ----------
    now
        The decision's snapshot.
    name
        The name of a user's signal, or of one in `SIGNALS`. None means the user's only signal, or
        "mean" if there is none.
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
    totals = values + cash * is_excess  # views are stated as total returns
    views = now.inputs.views
    return (posterior_returns(totals, now.risk, views) if views else totals) - cash


def chosen(name: str | None, given: Collection[str]) -> str:
    """Return the name of the signal to use, checking `name` against the `given` and built-in ones.

    If `name` is None, that is the only given signal, or "mean" if none is given.
    """
    if name is None and len(given) > 1:
        raise InputError(f"Name one of the signals, as in mean-variance:signal={min(given)}.")
    name = next(iter(given), "mean") if name is None else str(name)
    if name not in given and name not in SIGNALS:
        raise unknown("signal", name, [*given, *SIGNALS])
    return name


def _as_returns(scores: Vector, ic: float, now: Snapshot) -> Vector:
    """Convert `scores` to yearly returns: ic x volatility x z-score, or 0 for a missing score."""
    known = scores[~np.isnan(scores)]
    if not len(known) or known.min() == known.max():
        return np.zeros(len(scores))
    standardised = np.nan_to_num((scores - known.mean()) / known.std())
    return ic * np.sqrt(now.risk.variances * now.periods_per_year) * standardised
