"""From the name of a source to its panel."""

from pathlib import Path

import pandas as pd

from schurfolio.data.panel import as_panel


def load_prices(
    source: str | Path, start: str | None = None, end: str | None = None
) -> pd.DataFrame:
    """Prices from a wide CSV or Parquet file."""
    path = Path(source)
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, index_col=0)
    return as_panel(table).loc[start:end]
