"""The commands are listed here, each with the settings that it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from annotated_types import Interval

from schurfolio.config.arguments import (
    Baseline,
    SimulateArguments,
    TargetArguments,
    WalkForwardArguments,
)
from schurfolio.config.constraints import Constraints
from schurfolio.config.costs import Costs
from schurfolio.config.declared import Declared, Flag
from schurfolio.config.loading import FILE, NAME, Column, Loading
from schurfolio.config.risk import RiskArguments
from schurfolio.config.settings import Settings
from schurfolio.config.signal_report import SignalArguments


class RunFiles(Declared):
    """The settings that say what `run` saves, and where."""

    out: Annotated[Path | None, Flag("DIR"), "A folder for the results, and for resuming."] = None
    report: Annotated[bool, "Write report.html there."] = True


class SavedRun(Declared):
    """The settings of `report`."""

    folder: Annotated[Path, Flag("DIR", ("folder",)), "The folder of a saved run."]
    baseline: Baseline = None


class Question(Declared):
    """The settings of `explain`."""

    folder: Annotated[Path, Flag("DIR", ("folder",)), "The folder of a saved run."]
    strategy: Annotated[
        Any, Flag("'ESTIMATOR | ALLOCATOR'"), "The strategy to explain; by default the best."
    ] = None
    by: Annotated[
        Literal["asset", "group", "factor"] | None, "How to split the return; by default every way."
    ] = None
    active: Annotated[bool, "Explain the return over the benchmark's."] = False
    period: Annotated[
        str | None, Flag("WHEN"), "A year, a month, FIRST:LAST, or one of the run's named periods."
    ] = None
    groups: Annotated[
        Mapping[Any, Any],
        Flag("FILE|ASSET=GROUP", reader="load_groups"),
        "Groups to take in place of the run's.",
    ] = field(default_factory=dict)
    report: Annotated[Path | None, FILE, "Write the tables as an HTML page."] = None


class AccountFile(Declared):
    """The settings that say what an account holds."""

    holdings: Annotated[Any, FILE, "What you hold: a table of asset and quantity."] = None
    asset_column: Annotated[Column, NAME, "The holdings' column of assets."] = None
    quantity_column: Annotated[Column, NAME, "The holdings' column of quantities."] = None
    cash: Annotated[
        float | None, "The cash that you hold, in the prices' currency; by default the holdings'."
    ] = None


class RiskFiles(AccountFile):
    """The settings of `risk` for the account and the page that is written."""

    report: Annotated[Path | None, FILE, "Write an HTML page on the book's risk."] = None


class TradingFiles(AccountFile):
    """The settings of `weights` for the account, its orders and the files that are written."""

    out: Annotated[Path | None, FILE, "Write the weights, as .csv or .json."] = None
    decimals: Annotated[int, Interval(ge=1, le=14), "Decimals of the written weights."] = 10
    orders: Annotated[Path | None, FILE, "Write the orders, as CSV. None is ever placed."] = None
    if_due: Annotated[
        bool,
        "Write nothing, and exit with 3, unless a scheduled decision has come since the orders "
        "were last written.",
    ] = False
    covariance: Annotated[Path | None, FILE, "Write the matrix that was used, as CSV."] = None
    report: Annotated[Path | None, FILE, "Write an HTML page on the weights and their risk."] = None
    exchange: Annotated[str | None, Flag("ID"), "Whose lot sizes apply to a file's pairs."] = None


class SignalFlags(Declared):
    """The settings of `signal` that only the command line has, or writes in its own way."""

    horizons: Annotated[str, Flag("N,N"), "The rows over which returns are measured."] = "1,5,21,63"
    report: Annotated[Path | None, FILE, "Write an HTML page on the signal."] = None


class PriceFiles(Declared):
    """The files that `fetch` writes."""

    out: Annotated[Path, FILE, "A .parquet or .csv file for the prices."]
    volumes_out: Annotated[Path | None, FILE, "Also write the traded values."] = None


class Audit(Declared):
    """The settings of `check`."""

    all: Annotated[bool, "List every asset and every finding."] = False


class Output(Declared):
    """The setting that says how a command prints its answer."""

    json: Annotated[bool, "Print one JSON document, for scripts, in place of the tables."] = False


class NewStudy(Declared):
    """The settings of `init`."""

    file: Annotated[Any, Flag("FILE", ("file",)), "A new file to write."] = "study.toml"
    prices: Annotated[Any, Flag("SOURCE", repeats=True), "A source to name in it."] = ()


class Shell(Declared):
    """The setting of `completion`."""

    shell: Annotated[Literal["bash", "zsh", "fish", "tcsh"], Flag(names=("shell",)), "Your shell."]


class Command(NamedTuple):
    """A command's line in --help, and its classes of settings, each under a heading."""

    purpose: str
    groups: Sequence[tuple[str, type[Declared]]]  # a setting goes under the first title that has it
    example: str = ""
    common: Sequence[str] = ()  # the settings that its help shows first; by default all


# These settings have a topic of their own in --help, whichever class declares them.
TOPICS = {
    **dict.fromkeys(
        ["capital", "flows", "mix", "drift", "whole_shares", "lot_size", "min_order"], "account"
    ),
    **dict.fromkeys(["signals", "ic", "ic_horizon", "half_lives", "views", "exposures"], "signals"),
    **dict.fromkeys(["benchmark", "rank_by", "periods", "baseline", "scores"], "comparing"),
    **dict.fromkeys(
        ["holdings", "cash", "hold", "leave_cash", "exchange", "if_due", "orders"], "orders"
    ),
}

_PRICES = [("prices", Loading)]
_OUTPUT = [("output", Output)]
_STUDY = [*_PRICES, ("constraints", Constraints), ("costs", Costs), ("strategy", Settings)]
COMMANDS = {
    "run": Command(
        "Compare strategies out of sample. With no source, on simulated prices.",
        [
            *_STUDY,
            ("strategy", WalkForwardArguments),
            ("strategy", SimulateArguments),
            ("files", RunFiles),
            *_OUTPUT,
        ],
        "prices.csv -e ledoit-wolf -e adaptive -a min-variance --out out/",
        (
            "sources",
            "estimators",
            "allocators",
            "start",
            "rebalance",
            "max_weight",
            "long_only",
            "cost_bps",
            "benchmark",
            "mix",
            "capital",
            "flows",
            "out",
        ),
    ),
    "report": Command(
        "Show a saved run again, and rewrite its report.html.", [("run", SavedRun), *_OUTPUT]
    ),
    "explain": Command(
        "Where a saved run's return came from, by asset, group and factor.",
        [("question", Question), *_OUTPUT],
        "out/ --by group --active --period 2025",
    ),
    "weights": Command(
        "Today's target weights, and the orders that reach them.",
        [*_STUDY, ("strategy", TargetArguments), ("files", TradingFiles), *_OUTPUT],
        "prices.csv --holdings holdings.csv --cash 25000 --orders orders.csv",
        (
            "sources",
            "estimator",
            "allocator",
            "mix",
            "max_weight",
            "as_of",
            "holdings",
            "cash",
            "drift",
            "orders",
            "if_due",
            "out",
            "report",
        ),
    ),
    "risk": Command(
        "The risk of any book, by asset, group and factor, and what a shock would do to it.",
        [*_PRICES, ("risk", RiskArguments), ("files", RiskFiles), *_OUTPUT],
        "prices.csv --holdings holdings.csv --benchmark SPY --shock SPY=-0.2",
        (
            "sources",
            "holdings",
            "cash",
            "weights",
            "estimator",
            "benchmark",
            "shocks",
            "groups",
            "report",
        ),
    ),
    "signal": Command(
        "Vet a signal: its IC, decay, quantiles and turnover, and the ic to use.",
        [*_PRICES, ("signal", SignalArguments), ("signal", SignalFlags), *_OUTPUT],
        "prices.csv --signal scores.csv --report signal.html",
        (
            "sources",
            "signal",
            "horizons",
            "lag",
            "quantiles",
            "groups",
            "exposures",
            "cost_bps",
            "report",
        ),
    ),
    "fetch": Command(
        "Download or convert prices, and write them as one wide file.",
        [*_PRICES, ("files", PriceFiles)],
        "yahoo:SPY,AGG --start 2010 --out prices.csv",
        ("sources", "start", "end", "interval", "out", "volumes_out"),
    ),
    "check": Command(
        "Audit prices: coverage, gaps, stale assets, twins, splits and spikes.",
        [*_PRICES, ("audit", Audit), *_OUTPUT],
        "prices.csv",
        ("sources", "start", "end", "all", "json"),
    ),
    "list": Command("Show the estimators, allocators and signals, with their settings.", _OUTPUT),
    "init": Command("Write a study file, with every setting explained.", [("study", NewStudy)]),
    "completion": Command("Print a script that completes commands and flags.", [("shell", Shell)]),
}
