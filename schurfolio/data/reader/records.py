"""Small lists about assets, such as index members or holdings."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from schurfolio.data.reader import numbers, text
from schurfolio.data.reader.layout import SYMBOL_WORDS
from schurfolio.errors import InputError
from schurfolio.files import unprotect


def read_records(source: str | Path, fields: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    """Text cells under `asset` and each field, whose column may go by any of its words.

    The other columns follow, under their own words. The index is the line number, and
    `attrs["separator"]` is what stood between the cells.
    """
    content = text.load(*text.split_sheet(source))
    if not isinstance(content, str):
        content = content.to_csv(sep="\t", index=any(content.index.names))
    wanted = {
        "asset": (
            "asset",
            "symbol",
            "ticker",
            *sorted(SYMBOL_WORDS),
            "financialinstrument",
            "name",
            "group",
        ),
        **fields,
    }
    for separator in text.SEPARATORS:
        rows = enumerate(text.cells(content, separator), start=1)
        for _, header in rows:
            words = [text.word(cell) for cell in header]
            columns = [
                words.index(found[0])
                for names in wanted.values()
                if (found := [name for name in names if name in words])
            ]
            if len({*columns}) == len(wanted):
                others = {
                    word: at
                    for at, word in enumerate(words)
                    if at not in columns and word not in wanted
                }
                columns += others.values()
                records = {
                    line: _pick(row, columns, len(header), line)
                    for line, row in rows
                    if any(row) and row != header and row != ["```"]
                }
                table = pd.DataFrame(records.values(), [*records], [*wanted, *others], dtype=object)
                table.attrs["separator"] = separator
                return table
    raise InputError(f"It needs a header with the columns {', '.join(wanted)}. Rename yours.")


def _pick(row: list[str], columns: list[int], width: int, line: int) -> list[str]:
    if any(row[width:]):
        raise InputError(f"Line {line} has more cells than the header. Is there a stray separator?")
    asset, *values = ((row + [""] * width)[column] for column in columns)
    if not asset:
        raise InputError(f"Line {line} names no asset.")
    return [unprotect(asset), *("" if cell in numbers.BLANKS - {"NA"} else cell for cell in values)]
