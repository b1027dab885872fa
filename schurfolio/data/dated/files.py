"""Load files of numbers by date and asset: weights, signals, exposures, costs and rates."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd

from schurfolio.config.loading import DateOrder, DecimalMark
from schurfolio.data import stamps
from schurfolio.data.readers import ReadOptions
from schurfolio.data.readers.lists import (
    BORROW_WORDS,
    COST_WORDS,
    WEIGHT_WORDS,
    Source,
    load_costs,
    read_numbers,
)
from schurfolio.data.readers.values import NO_DATE_COLUMN, read_values
from schurfolio.errors import InputError

_FLOW_WORDS = ("flow", "flows", "amount", "deposit", "cash")
_Listed = TypeVar("_Listed")


def load_table(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Load numbers by date and asset, such as weights or a signal, with NaN where there is none.

    Parameters
    ----------
    source
        A file with a column for each asset; or with date, asset and value, as a run's weights are.
        FILE#COLUMN picks one of several columns of numbers.
    date_order, decimal, encoding
        As for `load_quotes`.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return read_values(source, options, WEIGHT_WORDS)


def load_values(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    usual: Sequence[str] = (),
) -> pd.DataFrame | pd.Series:
    """Load a table as `load_table` does, or a Series by asset if the file has no dates.

    Parameters
    ----------
    source, date_order, decimal, encoding
        As for `load_table`.
    usual
        Headings, in lower case and without spaces, that tell the values from other numbers.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return read_dated_or_list(lambda: read_numbers(source, options, usual), source, options, usual)


def load_weights(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | pd.Series:
    """Load weights by date and asset, or a Series by asset if the file has no dates.

    Parameters
    ----------
    source, date_order, decimal, encoding
        As for `load_table`. The file may also be the JSON that `schurfolio weights` writes.
    """
    with suppress(OSError, ValueError, LookupError, TypeError):
        if Path(source).suffix.lower() == ".json":
            document = json.loads(Path(source).read_bytes())
            weights = pd.DataFrame([document["weights"]], [pd.Timestamp(document["date"])])
            return stamps.on_bars(weights)
    return load_values(source, date_order, decimal, encoding, WEIGHT_WORDS)


def load_flows(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Load the money that was paid in or out, as one column by date. A date's rows are summed.

    Parameters
    ----------
    source, date_order, decimal, encoding
        As for `load_table`.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return read_values(source, options, _FLOW_WORDS, adds_up=True)


def load_dated_costs(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | dict[str, float]:
    """Load trading costs in basis points: by date and asset, or by asset if there are no dates.

    Parameters
    ----------
    source, date_order, decimal, encoding
        As for `load_table`.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return read_dated_or_list(
        lambda: load_costs(source, decimal, encoding), source, options, COST_WORDS
    )


def load_borrow_rates(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Load rates for borrowing assets: by date and asset, or as one column by asset.

    Parameters
    ----------
    source, date_order, decimal, encoding
        As for `load_table`.
    """
    rates = load_values(source, date_order, decimal, encoding, BORROW_WORDS)
    return rates if rates.ndim == 2 else rates.to_frame()


def read_dated_or_list(
    read_list: Callable[[], _Listed],
    source: Source,
    options: ReadOptions,
    usual: Sequence[str] = (),
) -> pd.DataFrame | _Listed:
    """Read a file as a table by date, or failing that as a list, by calling `read_list`.

    If both fail, the error is that of the kind which the file seems to be.
    """
    try:
        return read_values(source, options, usual)
    except InputError as undated:
        try:
            return read_list()
        except InputError as unlisted:
            if NO_DATE_COLUMN not in str(undated):
                raise undated from None
            raise InputError(
                f"{unlisted} If it goes by date, give each date a row, written as 2024-01-31."
            ) from None
