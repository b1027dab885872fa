"""New orders are due once a scheduled decision has come since the last ones were written.

A file of orders has no room for its date, and may be moved once it is sent. So the date is kept
beside it, in a hidden file of its own.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from schurfolio.backtest.study import Study
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, NotDueError
from schurfolio.files import replacing, to_json

FORMAT, FORMAT_VERSION = "schurfolio-orders-date", 1


class _Record(NamedTuple):
    """The date of some orders, and whether they are all that their decision calls for."""

    date: pd.Timestamp
    is_complete: bool


@contextmanager
def recording(orders_path: Path, date: pd.Timestamp, is_complete: bool) -> Iterator[None]:
    """Record the `date` of the orders at a path, once the block has succeeded.

    The record never goes back, or orders of a past date would make those already sent due again.
    """
    record, latest = _Record(pd.Timestamp(show(date)), is_complete), _latest(orders_path)
    is_repeat = latest is not None and latest.date >= record.date
    if latest and latest.date > record.date:
        record = latest
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, "date": show(record.date)}
    with replacing(_record_of(orders_path)) as draft:
        draft.write_text(to_json(document | {"is_complete": record.is_complete}), "utf-8")
        yield
    if is_repeat:
        logging.getLogger(__name__).warning(
            "Orders of %s were already written to %s. If they were sent, these come on top of "
            "them, and any limit on trading counts afresh.",
            show(record.date), orders_path,
        )  # fmt: skip


def require_due(orders_path: Path, study: Study) -> None:
    """Raise `NotDueError` unless a decision of the `study` is later than the latest orders."""
    if (latest := _latest(orders_path)) is None:
        return
    # If a doubtful price held some orders back, they are due on the next row, scheduled or not.
    dates = study.market.dates[study.rows if latest.is_complete else slice(None)]
    if not (dates.tz_localize(None).floor("min") > latest.date).any():
        raise NotDueError(
            f"Nothing is due. The last orders are of {show(latest.date)}, and the prices, which "
            f"end on {show(study.market.dates[-1])}, hold no scheduled decision after that."
        )


def _latest(orders_path: Path) -> _Record | None:
    """Return the record of the latest orders that were written to a path, if any were."""
    path = _record_of(orders_path)
    try:
        document = json.loads(path.read_text("utf-8"))
        if document["format_version"] > FORMAT_VERSION:
            raise ValueError("it is from a later schurfolio")
        return _Record(pd.Timestamp(document["date"]), document["is_complete"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Cannot read the date of the last orders from {path} ({error}). Remove that file to "
            "make new orders due."
        ) from None


def _record_of(orders_path: Path) -> Path:
    """Return the path of the hidden file that has the date of these orders."""
    return orders_path.with_name(f".{orders_path.name}.date")
