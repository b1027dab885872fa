"""Files of numbers by date and asset: weights, signals, exposures, costs and rates."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import pandas as pd

from schurfolio.config.loading import DateOrder, DecimalMark
from schurfolio.data.readers import ReadOptions
from schurfolio.data.readers.lists import COST_WORDS, WEIGHT_WORDS, Source, load_costs, read_numbers
from schurfolio.data.readers.values import UNDATED, read_values
from schurfolio.errors import InputError

_Listed = TypeVar("_Listed")


def load_table(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Numbers by date and asset, such as weights or a signal. NaN where there is none.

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
    """`load_table`; or, from a file of asset and value that has no dates, a Series by asset.

    Parameters
    ----------
    source, date_order, decimal, encoding
        As for `load_table`.
    usual
        Headings, in lower case and without spaces, that tell the values from other numbers.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return dated_or(lambda: read_numbers(source, options, usual), source, options, usual)


def load_dated_costs(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | dict[str, float]:
    """`load_costs`; or, from a file that has dates, basis points by date and asset."""
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return dated_or(lambda: load_costs(source, decimal, encoding), source, options, COST_WORDS)


def dated_or(
    listed: Callable[[], _Listed], source: Source, options: ReadOptions, usual: Sequence[str] = ()
) -> pd.DataFrame | _Listed:
    """A table by date, or else a list. A fault is told as of the kind that the file seems to be."""
    try:
        return read_values(source, options, usual)
    except InputError as undated:
        try:
            return listed()
        except InputError as unlisted:
            if UNDATED not in str(undated):
                raise undated from None
            raise InputError(
                f"{unlisted} If it goes by date, give each date a row, written as 2024-01-31."
            ) from None
