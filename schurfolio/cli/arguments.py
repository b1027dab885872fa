"""The flags. One that is not given is left out, so the library's own default applies."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from argparse import BooleanOptionalAction as Switch
from pathlib import Path
from typing import Any

from schurfolio.errors import InputError
from schurfolio.version import __version__


class _Once(Action):
    """Stores a flag's value. argparse would let a second one silently replace the first."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> None:
        if flag and getattr(namespace, self.dest, values) != values:
            first = getattr(namespace, self.dest)
            raise InputError(f"{flag} is given twice, as {first} and as {values}. It takes one.")
        setattr(namespace, self.dest, values)


def build_parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """The program's parser, and each command's."""
    parser = ArgumentParser(
        prog="schurfolio",
        description="Which covariance estimator and allocator give the least risk out of sample?",
    )
    parser.add_argument("--version", action="version", version=f"schurfolio {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        made = commands.add_parser(
            name, help=purpose, description=purpose, argument_default=SUPPRESS, allow_abbrev=False
        )
        made.register("action", None, _Once)
        return made

    run = command("run", "Compare strategies out of sample. With no source, on simulated prices.")
    _add_study(run)
    run.add_argument("--scores", action=Switch, help="also score each estimator on held-out rows")
    run.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask cluster")
    run.add_argument("--out", type=Path, metavar="DIR", help="for results, and for resuming")

    run.add_argument("--report", action=Switch, help="write report.html there (default: yes)")

    report = command("report", "Show a saved run again, and rewrite its report.html.")
    report.add_argument("folder", type=Path, metavar="DIR")
    for comparison in (run, report):
        comparison.add_argument("--baseline", metavar="'ESTIMATOR | ALLOCATOR'",
                                help="the strategy to test the others against")  # fmt: skip

    weights = command("weights", "Today's target weights, and the orders that reach them.")
    _add_study(weights)
    _add_trading(weights)

    fetch = command("fetch", "Download or convert prices, and write them as one wide file.")
    _add_sources(fetch)
    fetch.add_argument("--out", type=Path, required=True, metavar="FILE", help=".parquet or .csv")
    fetch.add_argument("--volumes-out", type=Path, metavar="FILE", help="also write traded values")

    check = command(
        "check", "Audit prices: coverage, gaps, stale assets, twins, splits and spikes."
    )
    _add_sources(check)
    check.add_argument("--all", action="store_true", help="list every asset and every finding")

    command("list", "Show the estimators and allocators, with their settings.")
    return parser, commands.choices


def _add_study(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A source that ends in .toml is a study file, which can hold any of these flags."
    )
    for add_group in (_add_sources, _add_strategy, _add_constraints, _add_books):
        add_group(parser)


def _add_sources(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("prices").add_argument
    add("sources", nargs="*", metavar="SOURCE", help="a file, folder or glob; yahoo:AAPL,MSFT; "
        "binance:BTC/USDT; kraken:top=30; binance-archive:quote=USDT; "
        "french:49_Industry_Portfolios_daily")  # fmt: skip
    add("--start", metavar="DATE", help="ignore earlier prices")
    add("--end", metavar="DATE", help="ignore later prices")
    add("--returns", action=Switch, help="the files hold returns, as fractions")
    add("--percent", action=Switch, help="the files hold returns, in percent")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="for dates such as 03/04/24")
    add("--decimal", choices=("point", "comma"), help="for numbers such as 1,234")
    add("--encoding", metavar="NAME", help="of text that is not UTF-8, UTF-16 or Windows-1252")
    for field in ("date", "price", "symbol", "volume"):
        add(f"--{field}-column", metavar="NAME", help="its heading, or its number from 1")
    add("--wide", action=Switch, help="every column of numbers is an asset")
    add(
        "--exclude", action="append", metavar="ASSET", help="never hold it, whatever its column has"
    )
    add("--volumes", metavar="FILE", help="traded values, laid out like the prices")
    add("--calendar", choices=("auto", "weekdays", "all"),
        help="which rows count: all keeps every row that has a price (default: auto)")  # fmt: skip
    add("--interval", choices=("1d", "1h"), help="an exchange's bars (default: 1d)")
    add("--currency", metavar="CODE", help="convert downloaded prices, with Yahoo's rates")
    add("--offline", action=Switch, help="use the cache alone")
    add("--cache", metavar="DIR", help="default: $SCHURFOLIO_CACHE, or your user's cache folder")


def _add_strategy(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("strategy").add_argument
    add("-e", "--estimator", dest="estimators", action="append", metavar="SPEC",
        help="such as nls or ew:halflife=60; repeat for more")  # fmt: skip
    add("-a", "--allocator", dest="allocators", action="append", metavar="SPEC",
        help="such as hrp or schur:gamma=0.5/0.9; repeat for more")  # fmt: skip
    add("--window", type=int, metavar="N", help="returns behind each decision (default: 252)")
    add(
        "--keep",
        action="append",
        metavar="ASSET",
        help="hold it even if stale, cash-like or pinned",
    )
    add("--top", type=int, metavar="N", help="hold only the N most traded assets of each window")
    add("--members", metavar="FILE", help="hold only members: a table of asset, from, to")


def _add_constraints(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "constraints", "Weights are fractions: 0.1 is 10%."
    ).add_argument
    add("--long-short", action=Switch, help="allow negative weights")
    add("--max-weight", type=float, metavar="X", help="largest weight in one asset")
    add("--min-weight", type=float, metavar="X", help="smallest weight; negative to cap shorts")
    add("--bounds", action="append", metavar="FILE|ASSET=MIN:MAX", help="an asset's own bounds")
    add("--groups", action="append", metavar="FILE|ASSET=GROUP", help="such as sectors")
    add("--group-bounds", action="append", metavar="FILE|GROUP=MIN:MAX", help="a group's bounds")
    add("--max-group-weight", type=float, metavar="X", help="for groups without their own")
    add("--max-leverage", type=float, metavar="X", help="most that absolute weights sum to")
    add("--max-turnover", type=float, metavar="X", help="most that a decision changes")
    add("--turnover-penalty", type=float, metavar="X", help="in mean variances; try 0.005")
    add("--no-trade-band", type=float, metavar="X", help="smallest change of weight to trade")
    add("--max-holdings", type=int, metavar="N", help="most assets to hold")
    add("--min-position", type=float, metavar="X", help="smallest weight of a held asset")
    add("--target-volatility", type=float, metavar="X", help="a year; the rest is held in cash")


def _add_books(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("books").add_argument
    add("--rebalance", type=_rows_or_period, metavar="WHEN",
        help="daily, weekly, monthly (default), quarterly, yearly, or every N rows")  # fmt: skip
    add("--lag", type=int, metavar="N", help="rows from decision to trade (default: 1)")
    add("--cost-bps", type=float, metavar="X", help="cost per value traded (default: 5)")
    add("--costs", action="append", metavar="FILE|ASSET=BPS", help="an asset's own cost")
    add("--borrow-rate", type=float, metavar="X", help="paid on shorts, a year (default: 0)")
    add("--cash-rate", type=float, metavar="X", help="earned on cash, a year (default: 0)")
    add("--delisting-return", type=float, metavar="X", help="on a delisted holding (default: 0)")
    add("--prices-as-given", action=Switch, help="believe prices that jump and come straight back")
    add("--periods-per-year", type=float, metavar="N", help="default: read off the dates")


def _add_trading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("trading files", "No order is ever placed.").add_argument
    add("--as-of", metavar="DATE", help="decide on this date (default: the last price)")
    add("--allow-stale", action=Switch, help="accept prices that are out of date")
    add("--confirm-price", dest="confirm_prices", action="append", metavar="ASSET",
        help="its last price is right, however far it jumped")  # fmt: skip
    add("--out", type=Path, metavar="FILE", help="write the weights, as .csv or .json")
    add("--decimals", type=int, metavar="N", help="of the written weights (default: 10)")
    add("--holdings", metavar="FILE", help="what you hold: a table of asset, quantity")
    for field in ("asset", "quantity"):
        add(f"--{field}-column", metavar="NAME", help="in the holdings: a heading, or a number")
    add("--cash", type=float, metavar="X", help="in the prices' currency")
    add("--orders", type=Path, metavar="FILE", help="write the orders, as CSV")
    add("--lot-size", type=float, metavar="X", help="default: whole shares, or the exchange's step")
    add("--exchange", metavar="ID", help="whose lot sizes apply, if the prices come from a file")


def _rows_or_period(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()
