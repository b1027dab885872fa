"""The rows of a broker's export that are money, and how much of it can be spent on the assets."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.data.coin_names import DOLLARS, FIAT
from schurfolio.data.readers import numbers
from schurfolio.errors import InputError, listing

_CODES = "|".join(sorted({*FIAT, *DOLLARS}, key=lambda code: (-len(code), code)))
_CODE = re.compile(rf"\b({_CODES})\b")
_SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW"}  # a dollar or a yen could be several
# Two stars mark a fund that a broker sweeps cash into, and sells as needed.
_CASH = re.compile(r"(?i)(?<!bitcoin )\bcash(?!\w)|\*\*$|\bsweep\b")
_PENDING = re.compile(r"(?i)^(?:pending|unsettled)\b")
_VALUES = ("market ?value|current ?value|mkt ?val", "^value|total ?value", "value|balance|amount")
_NOT_VALUES = re.compile(r"(?i)%|percent|cost|invested|gain|change")
_log = logging.getLogger(__name__)


class Balance(NamedTuple):
    """One row of money. It is `foreign` if the export's positions are in another currency."""

    line: int
    name: str
    amount: float
    currency: str | None
    foreign: bool


def is_cash(name: object) -> bool:
    """Whether a holding's name is that of a currency, or says that it is cash."""
    return bool(_CODE.fullmatch(str(name).upper()) or _CASH.search(str(name)))


def find_balances(
    rows: pd.DataFrame, names: pd.Series, quantities: pd.Series, priced: pd.Series
) -> list[Balance]:
    """The rows that are named as cash, and are neither among the prices nor some units of a fund.

    Parameters
    ----------
    rows
        An export's cells, as `read_records` gives them.
    names, quantities, priced
        For each row: its asset, its quantity, and whether the prices have that asset.
    """
    # A row of cash may have a description and no symbol.
    labels = names.where(names != "", rows.apply(lambda row: next(filter(None, row), ""), axis=1))
    money = labels.map(lambda label: is_cash(label) or bool(_PENDING.search(label))).astype(bool)
    money &= ~(priced & quantities.notna())
    if not money.any():
        return []
    bare = rows.map(lambda cell: _CODE.sub("", cell))
    figures = pd.DataFrame(numbers.to_numbers(bare, rows.attrs["decimal"]), rows.index)
    headings = rows.attrs["header"]
    valued = [
        at for words in _VALUES for at, heading in enumerate(headings)
        if re.search(words, heading, re.IGNORECASE) and not _NOT_VALUES.search(heading)
    ]  # fmt: skip
    usual = {_currency(row) for _, row in rows[~money & quantities.notna()].iterrows()} - {None}
    balances = []
    for line in rows.index[money].tolist():
        name, quantity, own = labels[line], quantities[line], figures.loc[line].dropna()
        values = [own[at] for at in valued if at in own.index] or [*own.unique()]
        if not np.isnan(quantity):
            is_currency = bool(_CODE.fullmatch(name.upper()))
            if not (is_currency or np.isclose(quantity, [*values], rtol=1e-3).any()):
                continue  # shares that are merely named like cash
            values = [quantity]
        if not values or (len(values) > 1 and not {*valued} & {*own.index}):
            continue
        # Money that is on its way in cannot be spent yet, and money on its way out is spoken for.
        amount = min(values[0], 0.0) if _PENDING.search(name) else values[0]
        currency = _currency(pd.Series([name.upper(), *rows.loc[line]]))
        foreign = bool(currency and usual and currency not in usual)
        balances.append(Balance(line, name, float(amount), currency, foreign))
    return balances


def spendable(balances: Sequence[Balance], currency: str | None) -> float:
    """The sum of the `balances` that are in the prices' `currency`, which is None if unknown."""
    balances = [each for each in balances if each.amount]
    if currency is None:
        counted = [each for each in balances if not each.foreign]
        if len(codes := {each.currency for each in counted if each.currency}) > 1:
            raise InputError(
                f"It has cash in {listing(sorted(codes))}, and the prices do not say which is "
                "theirs. Pass `cash`."
            )
    else:
        counted = [each for each in balances if each.currency in (currency, None)]
    if others := [each for each in balances if each not in counted]:
        amounts = listing(f"{each.amount:,.2f} {each.currency}" for each in others)
        _log.warning(
            "Cash in another currency is not counted: %s. To count it, pass `cash`.", amounts
        )
    total = round(sum(each.amount for each in counted), 10)
    if counted:
        sources = listing(each.name for each in counted)
        _log.warning("The cash is taken from the holdings: %s, in %s.", f"{total:,.2f}", sources)
    return total


def _currency(cells: pd.Series) -> str | None:
    """The first that the cells name."""
    text = " ".join(cells)
    found = re.search(f"{_CODE.pattern}|[{''.join(_SYMBOLS)}]", text)
    return _SYMBOLS.get(found[0], found[0]) if found else None
