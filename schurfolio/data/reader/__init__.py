"""Price files as people save them.

`text` turns any file into cells, `table` finds the dated rows among them, `layout` says what the
columns mean, and `numbers` and `stamps` read the cells. No vendor has a parser of its own.
"""

from schurfolio.data.reader.options import ReadOptions
from schurfolio.data.reader.prices import read_frame, read_prices, read_text_prices
from schurfolio.data.reader.records import read_records

__all__ = ["ReadOptions", "read_frame", "read_prices", "read_records", "read_text_prices"]
