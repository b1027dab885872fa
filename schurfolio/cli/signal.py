"""`schurfolio signal` says whether a signal is any good, and which `ic` to give it."""

from pathlib import Path
from typing import Any

import pandas as pd

from schurfolio.backtest.vetting.evidence import Evidence
from schurfolio.backtest.vetting.forms import BY_HORIZON, by_horizon
from schurfolio.backtest.vetting.report import (
    SignalReport,
    named_signal,
    signal_report,
)
from schurfolio.cli import terminal
from schurfolio.cli.commands import SignalFlags
from schurfolio.cli.sources import reading_hints, take_quotes
from schurfolio.cli.values import pop_settings
from schurfolio.data import load_values
from schurfolio.data.receipts import require_page
from schurfolio.errors import InputError


def main(options: dict[str, Any]) -> None:
    flags, command = SignalFlags(**pop_settings(options, SignalFlags)), options.pop("command")
    emit = options.pop("emit", None)
    if flags.report:
        require_page(flags.report, "signal")  # so as to fail before any download
    horizons, signal = _horizons(flags.horizons), _read(options.pop("signal"), options)
    report = signal_report(take_quotes(options), signal, horizons, **options)
    if flags.report:
        report.save(flags.report, command)
    if emit:
        emit(_document(report))
    else:
        _print(report)
    if flags.report:
        terminal.tell(f"\nSaved; see {flags.report}")


def _horizons(text: str) -> list[int]:
    try:
        return [int(rows) for rows in text.replace("/", ",").split(",")]
    except ValueError:
        raise InputError(f"Cannot read {text!r}. Write `horizons` as rows: 1,5,21.") from None


def _read(text: str, options: dict[str, Any]) -> Any:
    """Return a built-in signal's name, or the table of a FILE or a NAME=FILE under its name."""
    label, _, file = ("", "", text) if Path(text).exists() else text.rpartition("=")
    name, tables = named_signal(file)
    return {label or name: load_values(file, **reading_hints(options))} if tables else name


def _print(report: SignalReport) -> None:
    console = terminal.console()
    console.print(f"Signal {report.name}: {report.headline}.\n")
    _print_table(report)
    if report.net:
        console.print(f"\nNet of {report.netted_of}:")
        _print_table(report.net)
    for sentence in (*report.notes, report.verdict):
        console.print(f"\n{sentence}")


def _print_table(evidence: Evidence) -> None:
    rows = []
    for horizon, row in by_horizon(evidence).iterrows():
        cells = (
            form(row[name]) if pd.notna(row[name]) else "-"
            for name, (_, form) in BY_HORIZON.items()
        )
        rows.append([str(horizon), *cells])
    terminal.print_table(["Rows", *(heading for heading, _ in BY_HORIZON.values())], rows, left=())


def _document(report: SignalReport) -> dict[str, Any]:
    """Return what `--json` prints."""
    return {
        "signal": report.name,
        "verdict": report.verdict,
        "suggested": report.suggested,
        "half_life": report.half_life,
        **_tables(report),
        "net": _tables(report.net) if report.net else None,
        "notes": report.notes,
    }


def _tables(evidence: Evidence) -> dict[str, pd.DataFrame]:
    names = ("ic", "ic_by_year", "quantiles", "spread", "turnover", "decay")
    return {name: pd.DataFrame(getattr(evidence, name)) for name in names}
