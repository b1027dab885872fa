"""`schurfolio list`."""

import inspect
from typing import Any

from schurfolio.cli import terminal
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS


def main(options: dict[str, Any]) -> None:
    console = terminal.console()
    for registry in (ESTIMATORS, ALLOCATORS):
        headers = registry.kind, "settings", "what it is"
        table = terminal.table(*headers, left=headers)
        table.columns[0].no_wrap = True
        for name, maker in registry.classes.items():
            settings = (
                key if default is None else f"{key}={default}"
                for key, default in maker().get_params(deep=False).items()
            )
            table.add_row(name, " ".join(settings), (inspect.getdoc(maker) or "").split("\n")[0])
        console.print(table, "")
    console.print(
        "A spec is name or name:key=value,key=value. Slashes give several: schur:gamma=0.5/0.9.\n"
        "py:sklearn.covariance.OAS names any class that can be imported."
    )
