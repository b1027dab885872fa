"""Read small lists about assets, such as index members or holdings."""

import re
from collections.abc import Mapping
from functools import partial
from os import PathLike

import pandas as pd

from schurfolio.config.loading import Column, ReadOptions
from schurfolio.data import stamps
from schurfolio.data.readers import numbers, text
from schurfolio.data.readers.fields import SYMBOL_WORDS
from schurfolio.data.readers.table import Row, TableStart, column_named, find_table, is_heading
from schurfolio.errors import InputError
from schurfolio.files import unprotect

_NAMES = (*SYMBOL_WORDS, "financialinstrument", "name", "group")
# pandas gives a Series' index no heading, and heads its values 0 unless they have a name.
_SERIES = re.compile(r'\A(?:""|asset(?=.0[\r\n]))?([,;\t])(?:0|([^,;\t\r\n]+))(?=[\r\n])')
Words = Mapping[str, tuple[str, ...]]


def read_records(
    source: str | PathLike[str],
    fields: Words,
    options: ReadOptions,
    named: Mapping[str, Column] | None = None,
) -> pd.DataFrame:
    """Read a list as text cells by line number, renaming the columns of `asset` and the `fields`.

    A field's column goes by any of its words, unless it is `named`.
    `attrs` has the `decimal` mark and the `header`.
    """
    content = text.load(*text.split_sheet(str(source)), options.encoding)
    if not isinstance(content, str):
        labelled = any(content.index.names) or content.index.dtype.kind != "i"
        content = content.to_csv(sep="\t", index=labelled)
    content = _SERIES.sub(lambda head: f"asset{head[1]}{head[2] or 'value'}", content)
    given = {field: name for field, name in (named or {}).items() if name is not None}
    wanted = {"asset": _NAMES, **fields}
    table = find_table(content + "\n", partial(_locate, wanted, given), options.decimal)
    if table is None:
        raise InputError(f"It needs a header with the columns {', '.join(wanted)}.")
    header = table.above[-1]
    columns = {column: field for field, column in _columns(wanted, given, header).items()}
    # A column that was passed over gets a space after its heading, if that is a wanted name.
    others = {at: f"{cell} " if cell in wanted else cell for at, cell in enumerate(header)}
    records = table.body.map(
        lambda cell: "" if cell in numbers.BLANKS - numbers.TICKER_BLANKS else unprotect(cell)
    )
    records = records.rename(columns=others | columns)
    records.attrs |= {"decimal": table.decimal, "header": header}
    return records


def _columns(wanted: Words, named: Mapping[str, str | int], header: Row) -> dict[str, int]:
    """Find each wanted column. A whole heading is preferred to a part, as in Symbol/ISIN.

    Only a field's first four words are clear enough to count as a part of a heading.
    """
    found = {field: column_named(name, [header], len(header)) for field, name in named.items()}
    wholes = [{text.word(cell)} for cell in header]
    parts = [{*re.findall(r"[^\W_]+", cell.casefold())} for cell in header]
    for field, words in (each for each in wanted.items() if each[0] not in named):
        for headings, names in ((wholes, words[:4]), (parts, words[:4]), (wholes, words[4:])):
            free = [at for at in range(len(header)) if at not in found.values()]
            places = [at for name in names for at in free if name in headings[at]]
            if headings is parts and len({*places}) > 1:  # as with Prior and Current Quantity
                places = [at for at in places if parts[at] & {"total", "current"}]
            if places:
                found[field] = places[0]
                break
    return found


def _locate(wanted: Words, named: Mapping[str, str | int], head: list[Row]) -> TableStart | None:
    """Find the header row: the one with the most wanted columns, and then with the most columns."""
    headings = []
    for line, row in enumerate(head):
        if is_heading(row) and all(
            str(n).isdecimal() or text.word(str(n)) in map(text.word, row) for n in named.values()
        ):
            found = _columns(wanted, named, row)
            below = next((each for each in head[line + 1 :] if any(each)), [])
            if found or any(map(numbers.marks, below)):
                width = 0 if len(found) == len(wanted) else sum(map(bool, row))
                headings.append((-len(found), -width, line, found))
    if not headings:
        return None
    *_, line, found = min(headings)
    return TableStart(line + 1, found.get("asset", 0), len(head[line]), _is_entry)


def _is_entry(row: Row) -> bool:
    """Tell whether a row is an entry, which is anything but a sentence or a rule of dashes."""
    # A sum of money may have its currency's code before it.
    filled = [re.sub(r"^[A-Z]{3} (?=[-\d])", "", cell) for cell in row if re.search(r"\w", cell)]
    return any(" " not in cell or numbers.marks(cell) or stamps.is_date(cell) for cell in filled)
