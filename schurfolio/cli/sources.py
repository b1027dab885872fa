"""What the commands that read prices share."""

from typing import Any

from schurfolio.cli import terminal
from schurfolio.cli.values import take
from schurfolio.config.loading import Loading
from schurfolio.data import Quotes, load_quotes, simulated_market
from schurfolio.data.quality.calendar import show
from schurfolio.data.sources import date_span

# Least risk is often one quiet asset, such as a currency among coins, which few users mean.
CONCENTRATED = 0.5
CONCENTRATION_CURE = "To spread the book, see --max-weight and --exclude."
_FOR_ANY_SOURCE = ("date_order", "decimal", "encoding", "interval", "offline", "cache")


def take_quotes(options: dict[str, Any], demo: bool = False) -> Quotes:
    """Load the prices that the options describe, and remove those options."""
    loading = take(options, Loading)
    sources = loading.pop("sources", [])
    if "exclude" in loading:  # a setting of the study too
        options["exclude"] = loading["exclude"]
    if demo and not sources:
        first, last = date_span(loading.get("start"), loading.get("end"))
        quotes = Quotes(simulated_market().loc[first:last])
    else:
        with terminal.progress_bar("Downloading") as progress:
            quotes = load_quotes(sources, progress=progress, **loading)
    if "benchmark" in options:
        from schurfolio.backtest.market.benchmark import (
            resolve,  # `check` and `fetch` need none of that
        )

        shared = {name: loading[name] for name in _FOR_ANY_SOURCE if name in loading}
        options["benchmark"] = resolve(options["benchmark"], quotes.prices.columns, **shared)
    return quotes


def extent(quotes: Quotes) -> str:
    dates = quotes.prices.index
    span = f"from {show(dates[0])} to {show(dates[-1])}"
    return f"{quotes.prices.shape[1]} assets, {len(dates)} rows {span}"
