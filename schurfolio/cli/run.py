"""`schurfolio run`."""

from itertools import product
from pathlib import Path
from typing import Any

from schurfolio.analysis import Result, run_folder, storage
from schurfolio.backtest import walk_forward
from schurfolio.backtest.engine import DEFAULT_ALLOCATORS, DEFAULT_ESTIMATORS
from schurfolio.backtest.runner.checkpoints import clear_checkpoints
from schurfolio.cli import terminal
from schurfolio.cli.ranking import print_result
from schurfolio.cli.settings import gather_settings
from schurfolio.cli.sources import take_quotes
from schurfolio.errors import NoAnswerError
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS


def main(options: dict[str, Any]) -> None:
    out, report, command = (
        options.pop("out", None),
        options.pop("report", True),
        options.pop("command"),
    )
    checkpoints = out and out / ".unfinished"
    names = _file_names(options, report)
    if out:
        run_folder.check(out, names)  # before any download
    gather_settings(options)
    quotes = take_quotes(options, demo=True)
    if out:
        run_folder.check(out, names, quotes.files)
    with terminal.progress_bar("Estimating") as progress:
        result = walk_forward(quotes, checkpoints=checkpoints, progress=progress, **options)
    result.command = command
    try:
        print_result(result)
    finally:  # a closed pipe must not cost a long run its files
        if out:
            _save(result, out, report, checkpoints)
    if result.summary["availability"].max() == 0:
        raise NoAnswerError("No strategy had an answer on any date.")


def _file_names(options: dict[str, Any], report: bool) -> list[str]:
    estimators = ESTIMATORS.resolve(options.get("estimators", DEFAULT_ESTIMATORS))
    allocators = ALLOCATORS.resolve(options.get("allocators", DEFAULT_ALLOCATORS))
    strategies = [*product(estimators, allocators)]
    return storage.file_names(strategies, options.get("scores", False), report)


def _save(result: Result, out: Path, report: bool, checkpoints: Path) -> None:
    try:
        result.save(out, report)
    except NoAnswerError:  # there is nothing worth resuming
        clear_checkpoints(checkpoints)
        raise
    clear_checkpoints(checkpoints)
    where = out / run_folder.REPORT if report else out
    terminal.console(stderr=True).print(f"\nSaved; see {where}", soft_wrap=True)
