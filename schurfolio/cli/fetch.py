"""`schurfolio fetch` downloads or converts prices, and writes them as one wide file."""

from pathlib import Path
from typing import Any

from schurfolio.cli import terminal
from schurfolio.cli.sources import describe_extent, take_quotes
from schurfolio.data.export import check_destination, save_panel
from schurfolio.errors import InputError


def main(options: dict[str, Any]) -> None:
    out, volumes_out = options["out"], options.get("volumes_out")
    if volumes_out and volumes_out.resolve() == out.resolve():
        raise InputError("--out and --volumes-out name one file. Give each its own.")
    # A download's list of symbols can be longer than any file's name may be.
    sources = {Path(source[:250]).resolve() for source in options.get("sources", ())}
    for path in filter(None, (out, volumes_out)):
        check_destination(path)
        if path.resolve() in sources:
            raise InputError(f"{path} is also a source. Write to another file.")
    quotes = take_quotes(options).without(options.get("exclude", ()))
    if volumes_out:
        if quotes.traded is None:
            raise InputError("These sources have no volumes. Leave out --volumes-out.")
        save_panel(quotes.traded, volumes_out)
    save_panel(quotes.prices, out)
    terminal.console().print(f"Wrote {out}: {describe_extent(quotes)}", soft_wrap=True)
