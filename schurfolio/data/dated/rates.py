"""Convert interest rates to yearly fractions, and refuse them where their unit is in doubt."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.data.dated.table import Dated, Numbers, as_numbers
from schurfolio.data.dated.timeline import Timeline
from schurfolio.data.quality.calendar import bar_days, periods_per_year
from schurfolio.data.readers.lists import BORROW_WORDS
from schurfolio.data.readers.numbers import PERCENT_SIGNS
from schurfolio.data.readers.text import about
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Names

_MAX_RATE = 0.2  # a year; the few currencies that pay more need `rate_unit`
_MAX_USUAL_CHANGE = 0.008  # a rate seldom moves by more than this within two months
_MIN_CHANGES = 5  # with fewer changes, none can be called usual
_FRENCH_DECIMALS = 3  # Ken French's rates have no more
_MANY_ASSETS = 20  # too many for most of them to be hard to borrow


def yearly_rates(what: str, given: Any, timeline: Timeline, unit: str | None) -> Dated:
    """Put one series of rates on the prices' rows. Without a `unit`, it must be in fractions."""
    with about(what):
        table = as_numbers(given)
        if isinstance(table.index, pd.DatetimeIndex) and table.size == len(table):
            series = table if table.ndim == 1 else table.iloc[:, 0]
            table = table * _to_yearly(series, unit, _reason_to_doubt_unit)
            if (largest := np.abs(table.to_numpy()).max()) > 1:
                raise InputError(f"As `rate_unit={unit!r}`, it reaches {largest:.0%} a year.")
    return Dated(what, table, timeline)


def yearly_borrow_rates(given: Any, timeline: Timeline, assets: Names, unit: str | None) -> Dated:
    """Put rates for borrowing each asset on the prices' rows, as yearly fractions.

    The `unit` is that of a table. Numbers that were typed into a mapping are always fractions.
    """
    what, is_typed = "`borrow_rates`", isinstance(given, dict)
    with about(what):
        table = as_numbers(given, BORROW_WORDS)
        if is_typed and unit != "fraction" and table.max() > 1:
            raise InputError(
                f"{table.idxmax()} has {table.max():g}, and a rate that is typed in is a fraction: "
                "0.3 is 30% a year. If it is that high, pass `rate_unit='fraction'`."
            )
        table = table if is_typed else table * _to_yearly(table, unit, _reason_to_doubt_borrow_unit)
        if np.nanmin(table.to_numpy()) < 0:
            raise InputError("It has a negative rate. Give the fee for the loan, not the rebate.")
    return Dated(what, table, timeline, assets, carried=True)


def _to_yearly(
    rates: Numbers, unit: str | None, reason_to_doubt: Callable[[Numbers], str | None]
) -> float:
    """Return the factor that turns `rates` in the `unit` into yearly fractions."""
    signs = rates.attrs.get(PERCENT_SIGNS)
    if signs == "some":
        raise InputError("Only some of its rates have a percent sign. Write them all alike.")
    percent = 1.0 if signs else 0.01  # the reader has already divided 5.25% by 100
    if unit is None and not signs and (doubt := reason_to_doubt(rates)):
        raise InputError(
            f"{doubt}, so it is probably no yearly fraction. Pass `rate_unit='percent'`, "
            "`rate_unit='percent-per-period'`, or if it is one, `rate_unit='fraction'`."
        )
    if unit == "percent-per-period":
        if len(rates) < 2 or not isinstance(rates.index, pd.DatetimeIndex):
            raise InputError("It needs two dates to show how long its period is.")
        return periods_per_year(rates.index) * percent
    return percent if unit == "percent" else 1.0


def _reason_to_doubt_borrow_unit(rates: Numbers) -> str | None:
    """Say why fees for borrowing do not look like yearly fractions, or return None."""
    values = rates.to_numpy()
    if (highest := np.nanmax(values)) > 1:
        return f"It reaches {highest:g}"
    # Most stocks cost about 0.3% to borrow, which in percent would pass for 30%.
    if values.shape[-1] >= _MANY_ASSETS and (usual := np.nanmedian(values)) > _MAX_RATE:
        return f"Its usual rate is {usual:g}"
    return None


def _reason_to_doubt_unit(rates: pd.Series) -> str | None:
    """Say why a series of rates does not look like yearly fractions, or return None."""
    if (highest := rates.abs().max()) > _MAX_RATE:
        return f"It reaches {highest:g}"
    steps = rates.diff().abs()
    if len(steps := steps[steps > 0]) >= _MIN_CHANGES:
        months = bar_days(rates.index) / 30
        if steps.median() > _MAX_USUAL_CHANGE * max(months / 2, 1) ** 0.5:
            return f"It often moves by {steps.median():.2g} from one row to the next"
    # A heading outlives a division by 100, so it cannot settle the unit.
    if re.search(r"(?i)%|per ?cent|(?<![a-z])(pct|bps)(?![a-z])", str(rates.name)):
        return f"It is headed {rates.name}"
    # Ken French's RF is in percent for a day or a month. Rescaling it would have added decimals.
    is_unscaled = np.allclose(rates, rates.round(_FRENCH_DECIMALS), rtol=0, atol=1e-12)
    if str(rates.name).upper() == "RF" and is_unscaled:
        return "It is headed RF, as rates in percent for each period are"
    return None
