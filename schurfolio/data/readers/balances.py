"""Find the cash in a broker's export, and how much of it can be spent on the assets."""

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
_NOT_A_BALANCE = re.compile(r"(?i)non-?cash|buying power|available|income|dividend|flow")
# "Account Total" sums up other rows, but "Vanguard Total Stock Market" is a fund.
TOTAL = re.compile(r"(?i)^(?:totals?\b|\w+ totals?\b(?! \w+ \w))(?! cash)")
# These count only if they are owed. Money that is on its way in cannot be spent yet.
_OWED = re.compile(
    r"(?i)^(?:pending|unsettled)\b|\b(?:margin|debit) (?:balance|loan|debt)|^margin$"
)
_PAR_TOLERANCE = 1e-3  # by which a sum of money may differ from its own value
_VALUE_HEADINGS = (
    "market ?value|current ?value|mkt ?val",
    "^value|total ?value",
    "value|balance|amount",
)
_NOT_VALUE_HEADINGS = re.compile(r"(?i)%|percent|cost|invested|gain|change")
_log = logging.getLogger(__name__)


class Balance(NamedTuple):
    """A balance is one row of cash. It is `foreign` if the positions are in another currency."""

    line: int
    name: str
    amount: float
    currency: str | None
    foreign: bool


def is_cash(name: object) -> bool:
    """Tell whether a holding's name is that of a currency, or says that it is cash."""
    return bool(_CODE.fullmatch(str(name).upper()) or _CASH.search(str(name)))


def find_balances(
    rows: pd.DataFrame, names: pd.Series, quantities: pd.Series, priced: pd.Series
) -> list[Balance]:
    """Find the rows that are named as cash, and are neither priced assets nor units of a fund.

    Parameters
    ----------
    rows
        An export's cells, as `read_records` gives them.
    names, quantities, priced
        For each row: its asset, its quantity, and whether the prices have that asset.
    """
    labels = _labels(rows, names, quantities.notna() & names.ne(""))
    money = labels.map(lambda label: is_cash(label) or bool(_OWED.search(label))).astype(bool)
    money &= ~(priced & quantities.notna())
    money &= ~labels.str.contains(_NOT_A_BALANCE) & ~labels.str.contains(TOTAL)
    usual = {_currency(row) for _, row in rows[~money & quantities.notna()].iterrows()} - {None}
    balances = []
    for line in rows.index[money].tolist():
        name, quantity, values = labels[line], quantities[line], _amounts(rows, line)
        currency = _currency(pd.Series([name.upper(), *rows.loc[line]]))
        foreign = bool(currency and usual and currency not in usual)
        if quantity and not np.isnan(quantity):
            is_par = not values or np.isclose(quantity, values, rtol=_PAR_TOLERANCE).any()
            if not (is_par or _CODE.fullmatch(name.upper())):
                continue  # shares that are merely named like cash
            values, foreign = [quantity], foreign or not is_par
        if values:
            amount = min(values[0], 0.0) if _OWED.search(name) else values[0]
            balances.append(Balance(line, name, float(amount), currency, foreign))
    return balances


def _labels(rows: pd.DataFrame, names: pd.Series, positions: pd.Series) -> pd.Series:
    """Label each row by its asset, or else by the first text that no position's row shares."""
    shared = {*rows[positions].to_numpy().flat}  # such as the account's name

    def described(cells: pd.Series) -> str:
        words = (cell for cell in cells if re.search(r"[^\W\d]", cell) and cell not in shared)
        return next(words, "")

    return names.where(names != "", rows.apply(described, axis=1)) if len(rows) else names


def _amounts(rows: pd.DataFrame, line: int) -> list[float]:
    """Return the amounts of money in a row: first those with a currency code, then by heading."""
    cells, headings = rows.loc[[line]], rows.attrs["header"]
    bare = cells.map(lambda cell: _CODE.sub("", cell))
    figures = pd.Series(numbers.to_numbers(bare, rows.attrs["decimal"])[0]).dropna()
    coded = [at for at in figures.index if bare.iat[0, at] != cells.iat[0, at]]
    headed = [
        at for words in _VALUE_HEADINGS for at in figures.index
        if re.search(words, headings[at], re.IGNORECASE)
        and not _NOT_VALUE_HEADINGS.search(headings[at])
    ]  # fmt: skip
    if coded or headed:
        return figures[coded + headed].tolist()
    return [figures.iloc[0]] if figures.nunique() == 1 else []


def spendable(balances: Sequence[Balance], currency: str | None) -> float:
    """Sum the `balances` that are in the prices' `currency`, which is None if it is unknown."""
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
    # Two sums may be two pots, or one pot twice: as a total, or on two dates.
    if len(positive := [each for each in counted if each.amount > 0]) > 1:
        sums = listing(f"{each.amount:,.2f} on line {each.line}" for each in positive)
        raise InputError(f"It has several sums of cash: {sums}. Pass what you can spend as `cash`.")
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
    """Return the first currency that the cells name, by its code or its symbol."""
    text = " ".join(cells)
    found = re.search(f"{_CODE.pattern}|[{''.join(_SYMBOLS)}]", text)
    return _SYMBOLS.get(found[0], found[0]) if found else None
