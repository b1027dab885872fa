"""Files as people save them. No vendor has a parser of its own.

`text` turns any file into cells, and `table` finds the rows that matter among them: `dated` ones
for `prices`, or a list's `records`. `layout`, `long` and `fields` say what a price table's columns
mean, on the evidence of `bars`. `numbers` and `stamps` read the cells.
"""

from schurfolio.data.readers.prices import read_frame, read_prices, read_text_prices
from schurfolio.data.readers.records import read_records
from schurfolio.settings.loading import ReadOptions

__all__ = ["ReadOptions", "read_frame", "read_prices", "read_records", "read_text_prices"]
