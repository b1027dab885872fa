"""Numbers as people write them: 1,234.5 or 1.234,5, $12, 3.5%, 29.65K."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from schurfolio.arrays import Vector
from schurfolio.errors import InputError

# What vendors and spreadsheets write where there is no value.
BLANKS = frozenset({
    "", "-", "--", ".", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None",
    "#N/A", "#N/A N/A", "<NA>",
})  # fmt: skip
_DECORATION = "[$€£¥₹₩'’ \u00a0\u202f]"  # noqa: RUF001
_SCALES = {"%": 0.01, "K": 1e3, "M": 1e6, "B": 1e9}


def _pattern(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "point" else (",", r"\.")
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
    return rf"[+-]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?[%KMB]?"


def marks(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    bare = re.sub(_DECORATION, "", cell)
    return [decimal for decimal in ("point", "comma") if re.fullmatch(_pattern(decimal), bare)]


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that the first telling cell shows. 1,234 alone could be either, and is refused."""
    doubtful = None
    for cell in cells:
        if "," in cell or "." in cell:
            readings = marks(cell)
            if len(readings) == 1:
                return readings[0]
            if readings and ("," in cell or separator == ";"):
                doubtful = doubtful or cell
    if doubtful:
        raise InputError(
            f"{doubtful} has either decimals or thousands. Pass --decimal point or --decimal comma."
        )
    return "point"


def to_numbers(column: pd.Series, decimal: str, place: Callable[[int], str]) -> Vector:
    """The column as floats, NaN where blank. `place` words the position of a cell for an error."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    text = column.astype("string[pyarrow]").fillna("").str.strip()
    blank = text.isin(BLANKS)
    bare = text.str.replace(_DECORATION, "", regex=True).mask(blank, "0")
    wrong = ~bare.str.fullmatch(f"(?:{_pattern(decimal)})").to_numpy(bool)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{place(row)} is {text.iloc[row]!r}, which is not a number with a decimal {decimal}. "
            "Correct it."
        )
    digits = bare.str.rstrip("".join(_SCALES)).str.lstrip("+")
    digits = digits.str.replace("," if decimal == "point" else ".", "").str.replace(",", ".")
    values = np.array(digits.astype("float64[pyarrow]").to_numpy(float))
    for suffix, scale in _SCALES.items():
        values[bare.str.endswith(suffix).to_numpy(bool)] *= scale
    values[blank.to_numpy(bool)] = np.nan
    return values
