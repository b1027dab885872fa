"""With `--json`, a command prints one strict JSON document, and nothing else, on stdout."""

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
    """Yield a function that prints a JSON document on standard output.

    Inside the block, anything else that prints, such as a user's rule, goes to standard error.
    """
    stdout = sys.stdout

    def emit(document: Mapping[str, Any]) -> None:
        print(json.dumps(_jsonable(document), indent=2, allow_nan=False, default=str), file=stdout)

    with redirect_stdout(sys.stderr):
        yield emit


def _jsonable(value: Any) -> Any:
    """Convert a value to the types that JSON can hold.

    A table becomes a list of rows, which include its index if that is named. A missing or infinite
    number becomes null.
    """
    if isinstance(value, pd.DataFrame):
        return _jsonable(value.reset_index(drop=not any(value.index.names)).to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_jsonable, value)]
    if isinstance(value, pd.Timestamp):
        return show(value)
    if isinstance(value, np.generic):
        value = value.item()
    is_missing = value is pd.NA or value is pd.NaT
    return None if is_missing or (isinstance(value, float) and not math.isfinite(value)) else value
