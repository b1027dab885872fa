"""New orders are due once a scheduled decision has come since the last ones were written.

A file of orders has no room for its date, and may be moved once it is sent. So the date is kept
beside it, in a hidden file of its own.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from schurfolio.backtest.study import Study
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, NotDueError
from schurfolio.files import replacing, to_json

FORMAT, FORMAT_VERSION = "schurfolio-orders-date", 1


@contextmanager
def recording(orders_path: Path, date: pd.Timestamp, is_complete: bool) -> Iterator[None]:
    """Record the `date` of the orders at a path, once the block has succeeded."""
    record = {"format": FORMAT, "format_version": FORMAT_VERSION, "date": show(date)}
    record["is_complete"] = is_complete
    with replacing(_record_of(orders_path)) as draft:
        draft.write_text(to_json(record), "utf-8")
        yield


def require_due(orders_path: Path, study: Study) -> None:
    """Raise `NotDueError` unless a decision of the `study` is later than the last orders."""
    path = _record_of(orders_path)
    try:
        record = json.loads(path.read_text("utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise ValueError("it is from a later schurfolio")
        last, is_complete = pd.Timestamp(record["date"]), record["is_complete"]
    except FileNotFoundError:
        return
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Cannot read the date of the last orders from {path} ({error}). Remove that file to "
            "make new orders due."
        ) from None
    # If a doubtful price held some orders back, they are due on the next row, scheduled or not.
    dates = study.market.dates[study.rows if is_complete else slice(None)]
    if not (dates.tz_localize(None).floor("min") > last).any():
        raise NotDueError(
            f"Nothing is due. The last orders are of {show(last)}, and the prices, which end on "
            f"{show(study.market.dates[-1])}, hold no scheduled decision after that."
        )


def _record_of(orders_path: Path) -> Path:
    """Return the path of the hidden file that has the date of these orders."""
    return orders_path.with_name(f".{orders_path.name}.date")
