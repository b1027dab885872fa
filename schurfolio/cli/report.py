"""`schurfolio report` shows a saved run again, and rewrites its report.html."""

from typing import Any

from schurfolio.analysis import load_result
from schurfolio.analysis.storage import run_folder
from schurfolio.cli import terminal
from schurfolio.cli.ranking import print_result
from schurfolio.files import replacing


def main(options: dict[str, Any]) -> None:
    emit = options.pop("emit", None)
    result, path = load_result(**options), options["folder"] / run_folder.REPORT
    run_folder.check_report(options["folder"])
    with replacing(path) as draft:
        draft.write_bytes(run_folder.sealed_report(result.report()))
    print_result(result, emit)
    terminal.tell(f"\nWrote {path}")
