"""What the commands that read prices share."""

import inspect
from typing import Any

from schurfolio.cli import terminal
from schurfolio.data import Quotes, load_quotes, simulated_market
from schurfolio.data.calendar import show
from schurfolio.data.sources import date_span

# Least risk is often one quiet asset, such as a currency among coins, which few users mean.
CONCENTRATED = 0.5
CONCENTRATION_CURE = "To spread the book, see --max-weight and --exclude."


def take_quotes(options: dict[str, Any], demo: bool = False) -> Quotes:
    """Load the prices that the options describe, and remove those options."""
    sources = options.pop("sources", [])
    parameters = inspect.signature(load_quotes).parameters
    loading = {name: options.pop(name) for name in parameters if name in options}
    if "exclude" in loading:  # a setting of the study too
        options["exclude"] = loading["exclude"] = split_names(loading["exclude"])
    if demo and not sources:
        first, last = date_span(loading.get("start"), loading.get("end"))
        return Quotes(simulated_market().loc[first:last])
    with terminal.progress_bar("Downloading") as progress:
        return load_quotes(sources, progress=progress, **loading)


def split_names(given: list[str]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",")]


def extent(quotes: Quotes) -> str:
    dates = quotes.prices.index
    span = f"from {show(dates[0])} to {show(dates[-1])}"
    return f"{quotes.prices.shape[1]} assets, {len(dates)} rows {span}"
