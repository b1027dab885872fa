"""What it takes to reproduce a result, in a form that JSON can hold."""

import json
import platform
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from schurfolio.backtest.study import Study
from schurfolio.data.calendar import show
from schurfolio.declared import Declared
from schurfolio.version import __version__


def provenance(study: Study) -> dict[str, Any]:
    market = study.market
    return {
        "versions": {"schurfolio": __version__, "python": platform.python_version()}
        | {library: version(library) for library in ("numpy", "scipy", "pandas", "numba")},
        "settings": plain(study.settings),
        "data": {
            "source": market.source,
            "sha256": market.fingerprint(),
            "time_zone": market.dates.tz and str(market.dates.tz),
            "rows": len(market.dates),
            "first_date": show(market.dates[0]),
            "last_date": show(market.dates[-1]),
            "assets": [str(asset) for asset in market.assets],
        },
    }


def plain(value: Any) -> Any:
    """Settings, and objects that have settings, as JSON's own types."""
    if is_dataclass(value):
        named = {} if isinstance(value, Declared) else {"class": type(value).__name__}
        return named | {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return json.loads(value.to_json(orient="records", date_format="iso"))
    if isinstance(value, set | frozenset):
        return plain(sorted(value, key=str))
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    return value.tolist() if hasattr(value, "tolist") else value
