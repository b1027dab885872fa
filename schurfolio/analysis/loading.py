"""This module opens a saved run as a `Result`, with its settings rebuilt from run.json."""

import ast
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from schurfolio.analysis.result import Result
from schurfolio.analysis.storage.reading import SavedRecord
from schurfolio.config.constraints import Constraints
from schurfolio.config.settings import Settings


def load_result(folder: str | PathLike[str], baseline: Any = None) -> Result:
    """Load a saved run, and compare it with its own baseline or with another.

    Parameters
    ----------
    folder
        A folder that `Result.save` or `schurfolio run --out` wrote, in any released format.
    baseline
        The strategy to test the others against, as in "nls | hrp". By default, the saved one.
    """
    record = SavedRecord(Path(folder))
    saved = dict(record.provenance["settings"])
    # JSON turned the keys into text, so the groups' labels must follow them.
    groups = saved["constraints"]["groups"]
    groups = {key: of if isinstance(of, list | None) else str(of) for key, of in groups.items()}
    saved["constraints"] = Constraints(**saved["constraints"] | {"groups": groups})
    if "views" in saved:
        saved["views"] = {_view_key(text): view for text, view in saved["views"].items()}
    if "half_lives" in saved:  # an infinite one was written as text
        saved["half_lives"] = {name: float(rows) for name, rows in saved["half_lives"].items()}
    saved["members"] = saved["members"] and pd.DataFrame(saved["members"])
    # A table is recorded only by its hash. What the statistics need of it is in the run's files.
    for name in ("costs", "borrow_rates", "cash_rate", "financing_rate", "flows"):
        if isinstance(saved.get(name), dict) and "sha256" in saved[name]:
            del saved[name]
    result = Result(record, Settings(**saved), baseline or record.baseline)
    result.command = record.command
    return result


def _view_key(text: str) -> Any:
    """Return the asset or pair of assets that a view is about. JSON wrote a pair as text."""
    with suppress(ValueError, SyntaxError):
        if text.startswith("(") and isinstance(pair := ast.literal_eval(text), tuple):
            return pair
    return text
