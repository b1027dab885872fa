"""These readers infer the layout of a price file or list, instead of knowing each vendor's."""

from schurfolio.config.loading import ReadOptions
from schurfolio.data.readers.prices import read_frame, read_prices, read_text_prices
from schurfolio.data.readers.records import read_records

__all__ = ["ReadOptions", "read_frame", "read_prices", "read_records", "read_text_prices"]
