"""Numbers as people write them: 1,234.5 or 1.234,5, $12, 3.5%, 29.65K, (7), 20-."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix
from schurfolio.errors import InputError

# What vendors and spreadsheets write where there is no value.
BLANKS = frozenset({
    "", "-", "--", ".", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None",
    "#N/A", "#N/A N/A", "<NA>",
})  # fmt: skip
_PLAIN = {ord(sign): None for sign in "$€£¥₹₩'\u2019\uffe5 \u00a0\u2009\u202f"}
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF1A)} | {0x2212: 45, 0x2013: 45}
_TRANSLATION = _PLAIN | _PLAIN_FORMS  # full-width digits and signs, and typographic minuses
_SCALES = {"%": 0.01, "K": 1e3, "M": 1e6, "B": 1e9}
_WHOLE = r"[0-9]+|[1-9][0-9]{0,2}(?:G[0-9]{2,3})*G[0-9]{3}"
_SIZE = rf"(?:(?:{_WHOLE})(?:P[0-9]*)?|P[0-9]+)(?:[eE][+-]?[0-9]+)?[%KMB]?"
_NUMBERS = {
    mark: re.compile(r"[+-]?S|S-|\(S\)".replace("S", _SIZE).replace("P", point).replace("G", group))
    for mark, point, group in (("point", r"\.", ","), ("comma", ",", r"\."))
}


def filled(cells: pd.Series) -> pd.Series:
    return cells.notna() & ~cells.astype(str).str.strip().isin(BLANKS)


def marks(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    bare = cell.translate(_TRANSLATION)
    return [mark for mark, number in _NUMBERS.items() if number.fullmatch(bare)]


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that the first telling cell shows. 1,234 alone could be either, and is refused."""
    doubtful = None
    for cell in cells:
        readings = marks(cell)
        if len(readings) == 1:
            return readings[0]
        if readings and ("," in cell or ("." in cell and separator == ";")):
            doubtful = doubtful or cell
    if doubtful:
        raise InputError(
            f"{doubtful} has either decimals or thousands. Pass --decimal point or --decimal comma."
        )
    return "point"


def to_numbers(
    table: pd.DataFrame, decimal: str, place: Callable[[int, int], str] | None = None
) -> Matrix:
    """Floats, NaN where blank. A wrong cell is NaN too, or an error if `place` words its place."""
    written = np.array([kind.kind not in "fiu" for kind in table.dtypes], bool)
    if not written.any():
        return table.to_numpy(float, na_value=np.nan)
    values = np.empty(table.shape, order="F")
    values[:, ~written] = table.loc[:, ~written].to_numpy(float, na_value=np.nan)
    for column in np.flatnonzero(written).tolist():
        codes, texts = pd.factorize(table.iloc[:, column], use_na_sentinel=False)
        read = np.array([_number(text, decimal) for text in texts.tolist()])[codes]
        for row in np.flatnonzero(read == -np.inf).tolist() if place else ():
            if place and (where := place(row, column)):
                raise InputError(
                    f"{where} is {texts[codes[row]]!r}, which is not a number with a decimal "
                    f"{decimal}. Correct it."
                )
        values[:, column] = np.where(read == -np.inf, np.nan, read)
    return values


def _number(cell: object, decimal: str) -> float:
    """Minus infinity stands for a cell that is neither a number nor blank."""
    if pd.isna(cell) or (text := str(cell).strip()) in BLANKS:
        return np.nan
    if not _NUMBERS[decimal].fullmatch(text := text.translate(_TRANSLATION)):
        return np.inf if text == "inf" else -np.inf
    sign, text = -1 if text[0] in "-(" or text[-1] == "-" else 1, text.strip("+-()")
    digits = text.rstrip("%KMB").replace("," if decimal == "point" else ".", "").replace(",", ".")
    return sign * float(digits) * _SCALES.get(text[-1], 1)
