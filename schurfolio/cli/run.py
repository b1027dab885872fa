"""`schurfolio run`."""

from typing import Any

from schurfolio.backtest import storage, walk_forward
from schurfolio.backtest.checkpoints import clear_checkpoints
from schurfolio.cli import terminal
from schurfolio.cli.ranking import print_result
from schurfolio.cli.settings import gather_settings
from schurfolio.cli.sources import take_quotes
from schurfolio.errors import NoAnswerError


def main(options: dict[str, Any]) -> None:
    out, report, command = (
        options.pop("out", None),
        options.pop("report", True),
        options.pop("command"),
    )
    checkpoints = out and out / ".unfinished"
    if out:
        storage.check_destination(out)
    gather_settings(options)
    quotes = take_quotes(options, demo=True)
    with terminal.progress_bar("Estimating") as progress:
        result = walk_forward(quotes, checkpoints=checkpoints, progress=progress, **options)
    result.command = command
    try:
        print_result(result)
    finally:  # a closed pipe must not cost a long run its files
        if out:
            result.save(out, report)
            clear_checkpoints(checkpoints)
            where = out / storage.REPORT if report else out
            terminal.console(stderr=True).print(f"\nSaved; see {where}", soft_wrap=True)
    if result.summary["availability"].max() == 0:
        raise NoAnswerError("No strategy had an answer on any date.")
