"""`schurfolio report`."""

from typing import Any

from schurfolio.backtest import load_result, storage
from schurfolio.cli import terminal
from schurfolio.cli.ranking import print_result
from schurfolio.files import replacing


def main(options: dict[str, Any]) -> None:
    result, path = load_result(**options), options["folder"] / storage.REPORT
    storage.check_destination(options["folder"])
    with replacing(path) as draft:
        draft.write_text(result.report(), encoding="utf-8")
    print_result(result)
    terminal.console(stderr=True).print(f"\nWrote {path}", soft_wrap=True)
