"""`schurfolio run` backtests strategies or given weights, prints the ranking and saves it."""

from itertools import product
from pathlib import Path
from typing import Any

from schurfolio.analysis import Result
from schurfolio.analysis.record import GIVEN, Strategy
from schurfolio.analysis.storage import run_folder, writing
from schurfolio.backtest import simulate, walk_forward
from schurfolio.backtest.runner.checkpoints import clear_checkpoints
from schurfolio.backtest.simulation import by_label
from schurfolio.backtest.sweep import Sweep
from schurfolio.cli import terminal
from schurfolio.cli.commands import RunFiles
from schurfolio.cli.ranking import print_result
from schurfolio.cli.sources import reading_hints, take_quotes
from schurfolio.cli.values import pop_settings
from schurfolio.config.arguments import (
    DEFAULT_ALLOCATORS,
    DEFAULT_WITH_BARS,
    SimulateArguments,
    WalkForwardArguments,
)
from schurfolio.config.declared import declarations
from schurfolio.config.settings import Settings
from schurfolio.data import load_table
from schurfolio.errors import InputError, NoAnswerError
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS


def main(options: dict[str, Any]) -> None:
    files, command = RunFiles(**pop_settings(options, RunFiles)), options.pop("command")
    emit = options.pop("emit", None)
    out, given = files.out, [*map(Path, options.get("targets", ()))]
    checkpoints = out / ".unfinished" if out else None
    names = writing.file_names(_strategies(options), files.report, _extra_tables(options))
    if out:
        run_folder.check(out, names)  # so as to fail before any download
    hints = reading_hints(options)
    quotes = take_quotes(options, demo=True)
    if out:
        run_folder.check(out, names, (*quotes.files, *given))
    if given:
        options["targets"] = {
            label: load_table(path, **hints) for label, path in by_label(given).items()
        }
        result = simulate(quotes.without(options.pop("exclude", ())), **_for_simulation(options))
    else:
        with terminal.progress_bar("Estimating") as progress:
            result = walk_forward(quotes, checkpoints=checkpoints, progress=progress, **options)
    result.command = command
    try:
        print_result(result, emit)
    finally:  # save even if printing fails, as it does when a pipe is closed
        if checkpoints:
            _save(result, checkpoints, files.report)
    if result.summary["availability"].max() == 0:
        raise NoAnswerError("No strategy had an answer on any date.")


def _strategies(options: dict[str, Any]) -> list[Strategy]:
    """List the strategies that the options ask for, so that their files can be checked early."""
    if "targets" in options:
        pairs = product([GIVEN], by_label(options["targets"]))
    else:
        # The prices may yet prove to be daily, and then fewer files are written than were checked.
        default = DEFAULT_WITH_BARS if options.get("trade_on") else WalkForwardArguments.estimators
        estimators = ESTIMATORS.resolve(options.get("estimators", default))
        pairs = product(
            estimators, ALLOCATORS.resolve(options.get("allocators", DEFAULT_ALLOCATORS))
        )
    variants = Sweep(None, Settings(), options.get("vary", {})).variants
    return [(*pair, *variant) for pair in pairs for variant in variants]


def _extra_tables(options: dict[str, Any]) -> list[str]:
    """List the tables that the options add to those that every run saves."""
    extra = [name for name in ("scores", "periods", "benchmark") if options.get(name)]
    extra += ["cash"] * (not isinstance(options.get("cash_rate", 0.0), float))
    named = {name for name, value in options.items() if value is not None}
    named |= {*options.get("vary", {})}
    return extra + ["values"] * bool(named & {"capital", "flows"}) + ["flows"] * ("flows" in named)


def _for_simulation(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options for `simulate`, refusing any that only serve to choose weights."""
    options.pop("jobs", None)  # there is nothing to estimate
    if deciding := [name for name in options if name not in declarations(SimulateArguments)]:
        what = "the constraints" if deciding[0] == "constraints" else f"`{deciding[0]}`"
        raise InputError(f"The weights of --targets are taken as they are, so leave out {what}.")
    return options


def _save(result: Result, checkpoints: Path, report: bool) -> None:
    """Save the result in the folder that holds the `checkpoints`, and then remove those."""
    out = checkpoints.parent
    try:
        result.save(out, report)
    except NoAnswerError:  # there is nothing worth resuming
        clear_checkpoints(checkpoints)
        raise
    clear_checkpoints(checkpoints)
    where = out / run_folder.REPORT if report else out
    terminal.tell(f"\nSaved; see {where}")
