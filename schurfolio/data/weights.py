"""Files of weights by date and asset."""

from os import PathLike

import pandas as pd

from schurfolio.data.readers import ReadOptions, read_prices
from schurfolio.settings.loading import DateOrder, DecimalMark


def load_weights(
    source: str | PathLike[str],
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Weights by date and asset, NaN where there is none.

    Parameters
    ----------
    source
        A file of date, asset and weight, as a run writes them; or with a column for each asset.
    date_order, decimal, encoding
        As for `load_quotes`.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding, wide=True)
    return read_prices(str(source), options).prices
