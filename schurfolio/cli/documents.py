"""What `--json` prints: one strict JSON document, alone on standard output."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from schurfolio.data.quality.calendar import show

Emit: TypeAlias = Callable[[Mapping[str, Any]], None]


@contextmanager
def reserved_stdout() -> Iterator[Emit]:
    """The one way to standard output. Whatever else prints, such as a rule, goes to stderr."""
    stdout = sys.stdout

    def emit(document: Mapping[str, Any]) -> None:
        print(json.dumps(_plain(document), indent=2, allow_nan=False, default=str), file=stdout)

    with redirect_stdout(sys.stderr):
        yield emit


def _plain(value: Any) -> Any:
    """A table is a list of rows, with its index if that is named. A missing number is null."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.reset_index(drop=not any(value.index.names)).to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, pd.Timestamp):
        return show(value)
    if isinstance(value, np.generic):
        value = value.item()
    is_missing = value is pd.NA or value is pd.NaT
    return None if is_missing or (isinstance(value, float) and not math.isfinite(value)) else value
