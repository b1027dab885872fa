"""Parse numbers as people write them: 1,234.5 or 1.234,5, $12, 3.5%, 29.65K, (7), 20-."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Mask, Matrix, Vector

# What vendors and spreadsheets write where there is no value.
BLANKS = frozenset({
    "", "-", "--", ".", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None",
    "#N/A", "#N/A N/A", "<NA>", "ND",
})  # fmt: skip
TICKER_BLANKS = frozenset({"NA", "ND"})  # among assets' names, these are tickers
PERCENT_SIGNS = "percent_signs"  # a key in `attrs`: "all" or "some" numbers were written as 5%
BOOLEANS = {"true": 1.0, "false": 0.0}
_DECORATIONS = "$€£¥₹₩'\u2019 "
_MINUSES = "\u2212\u2013"
_UNDECORATED = str.maketrans(_MINUSES, "-" * len(_MINUSES), _DECORATIONS)
_SCALES = {"%": 0.01, "K": 1e3, "M": 1e6, "B": 1e9, r"^[-(]|-$": -1}
# In these patterns, P stands for the decimal mark and G for the mark that groups digits.
_WHOLE = r"[0-9]+|[1-9][0-9]{0,2}(?:G[0-9]{2,3})*G[0-9]{3}"
_SIZE = rf"(?:(?:{_WHOLE})(?:P[0-9]*)?|P[0-9]+)(?:[eE][+-]?[0-9]+)?[%KMB]?"
_NUMBERS = {
    mark: re.compile(r"[+-]?S|S-|\(S\)".replace("S", _SIZE).replace("P", point).replace("G", group))
    for mark, point, group in (("point", r"\.", ","), ("comma", ",", r"\."))
}


class DecimalMarkError(InputError):
    """A number such as 1,234 could have either decimals or thousands."""


def filled(cells: pd.Series) -> pd.Series:
    """Mark the cells that hold anything but one of the `BLANKS`."""
    return cells.notna() & ~cells.astype(str).str.strip().isin(BLANKS)


def marks(cell: str) -> list[str]:
    """Return the decimal marks under which a cell is a number, which are none if it is text."""
    bare = unicodedata.normalize("NFKC", cell).translate(_UNDECORATED)
    return [mark for mark, number in _NUMBERS.items() if number.fullmatch(bare)]


def decimal_mark(rows: Sequence[Sequence[str]], separator: str, given: str | None = None) -> str:
    """Return the decimal mark of the first cell that shows one. A lone 1,234 is refused.

    One `given` mark may serve several files, so it yields in a file that is plainly written with
    the other. If some column's numbers would then depend on which is right, the file is refused.
    """
    shown = doubtful = None
    for cell in itertools.chain(*rows):
        if len(readings := marks(cell)) == 1:
            if given in (None, readings[0]):
                return readings[0]
            shown = readings[0]
        elif readings and ("," in cell or ("." in cell and separator == ";")):
            doubtful = doubtful or cell
    if given is None and doubtful:
        raise DecimalMarkError(
            f"{doubtful} has either decimals or thousands. "
            "Pass `decimal='point'` or `decimal='comma'`."
        )
    # Between commas, 12.345 has decimals, unless some other number leaves that in doubt.
    own = shown or ("point" if not given or (separator == "," and not doubtful) else given)
    for column in itertools.zip_longest(*rows, fillvalue="") if given not in (None, own) else ():
        marked = [cell for cell in column if marks(cell) and {".", ","} & {*cell}]
        if marked and all(len(marks(cell)) == 2 for cell in marked):
            raise InputError(
                f"`decimal={given!r}` would change the meaning of {marked[0]}, as this file seems "
                f"to have a decimal {own}. Write its numbers without any mark for thousands, and "
                "give those with three decimals a fourth."
            )
    return own if shown else given or own


def to_numbers(
    table: pd.DataFrame, decimal: str, place: Callable[[int, int], str] | None = None
) -> Matrix:
    """Convert cells to floats, with NaN for blanks.

    An unreadable cell is NaN too, unless `place(row, column)` describes it for an error message.
    """
    written = np.array([kind.kind not in "fiu" for kind in table.dtypes], bool)
    if not written.any():
        return table.to_numpy(float, na_value=np.nan)
    values, columns = np.empty(table.shape, order="F"), np.flatnonzero(written)
    values[:, ~written] = table.loc[:, ~written].to_numpy(float, na_value=np.nan)
    # Each distinct text is parsed once, whatever its column.
    text = pd.concat([table.iloc[:, at].astype("string[pyarrow]") for at in columns])
    codes, text = pd.factorize(text.fillna(""))
    read, wrong = _read(pd.Series(text).str.strip(), decimal)
    for cell in np.flatnonzero(wrong[codes]).tolist() if place else ():
        if place and (where := place(cell % len(table), columns[cell // len(table)])):
            raise InputError(
                f"{where} is {text[codes[cell]]!r}, which is not a number with a decimal "
                f"{decimal}. Correct it."
            )
    values[:, columns] = read[codes].reshape(len(columns), -1).T
    return values


def percent_signs(cells: pd.DataFrame, values: Matrix) -> dict[str, str]:
    """Return `attrs` that say whether the non-zero `values` had percent signs in their `cells`.

    Such numbers are fractions already, and must not be divided by 100 again.
    """
    signed = np.zeros(values.shape, bool)
    for at in (at for at, kind in enumerate(cells.dtypes) if kind.kind not in "fiu"):
        signed[:, at] = cells.iloc[:, at].astype(str).str.contains("%", regex=False)
    signed = signed[np.abs(values) > 0]
    return {PERCENT_SIGNS: "all" if signed.all() else "some"} if signed.any() else {}


def _read(text: pd.Series, decimal: str) -> tuple[Vector, Mask]:
    """Return the numbers, and a mask of the texts that are neither a number nor blank."""
    is_foreign = text.str.contains("[^ -~]")
    bare = text.mask(is_foreign, text[is_foreign].str.normalize("NFKC"))
    bare = bare.str.replace(f"[{_DECORATIONS}]", "", regex=True)
    bare = bare.str.replace(f"[{_MINUSES}]", "-", regex=True)
    right = bare.str.fullmatch(f"(?:{_NUMBERS[decimal].pattern}|inf)").to_numpy(bool)
    size = bare.where(right, "nan").str.strip("+-()")
    digits = size.str.rstrip("%KMB").str.replace("," if decimal == "point" else ".", "")
    values = np.array(
        digits.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    )
    for pattern, scale in _SCALES.items():
        values[bare.str.contains(pattern).to_numpy(bool)] *= scale
    return values, ~right & ~text.isin(BLANKS).to_numpy(bool)
