"""The commands that read prices load and describe them with these functions."""

from typing import Any

from schurfolio.cli import terminal
from schurfolio.cli.values import pop_settings
from schurfolio.config.loading import Loading
from schurfolio.data import Quotes, load_quotes, simulated_market
from schurfolio.data.quality.calendar import show
from schurfolio.data.stamps import date_span

# A weight above this earns a note. Minimum variance often picks one quiet asset, such as a currency
# among coins, and few users intend that.
CONCENTRATED_WEIGHT = 0.5
CONCENTRATION_ADVICE = "To spread the book, see --max-weight and --exclude."
_READING_HINTS = ("date_order", "decimal", "encoding")
_SHARED_WITH_BENCHMARK = (*_READING_HINTS, "interval", "offline", "cache")


def reading_hints(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options on how any dated file is written. `take_quotes` removes them."""
    return {name: options[name] for name in _READING_HINTS if name in options}


def take_quotes(options: dict[str, Any], demo: bool = False) -> Quotes:
    """Load the prices that the options describe, and remove the options that were used.

    With `demo` and no source, the prices are simulated. Any benchmark among the options is resolved
    in place.
    """
    loading = pop_settings(options, Loading)
    sources = loading.pop("sources", [])
    if "exclude" in loading:  # the backtest needs it too, so put it back
        options["exclude"] = loading["exclude"]
    if demo and not sources:
        first, last = date_span(loading.get("start"), loading.get("end"))
        quotes = Quotes(simulated_market().loc[first:last])
    else:
        with terminal.progress_bar("Downloading") as progress:
            quotes = load_quotes(sources, progress=progress, **loading)
    if "benchmark" in options:
        # Imported here so that `check` and `fetch` do not wait for the backtester to load.
        from schurfolio.backtest.market.benchmark import resolve

        shared = {name: loading[name] for name in _SHARED_WITH_BENCHMARK if name in loading}
        options["benchmark"] = resolve(options["benchmark"], quotes.prices.columns, **shared)
    return quotes


def describe_extent(quotes: Quotes) -> str:
    """Say how many assets and rows there are, and which dates they span."""
    dates = quotes.prices.index
    span = f"from {show(dates[0])} to {show(dates[-1])}"
    return f"{quotes.prices.shape[1]} assets, {len(dates)} rows {span}"
