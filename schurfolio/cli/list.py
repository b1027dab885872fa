"""`schurfolio list` shows the estimators, allocators and signals, with their settings."""

import inspect
from typing import Any

from schurfolio.cli import terminal
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS
from schurfolio.strategies.signals.registry import SIGNALS


def main(options: dict[str, Any]) -> None:
    if emit := options.get("emit"):
        emit(catalogue())
        return
    console = terminal.console()
    for kind, entries in catalogue().items():
        headers = kind.removesuffix("s"), "settings", "what it is"
        table = terminal.table(*headers, left=headers)
        table.columns[0].no_wrap = True
        for entry in entries:
            table.add_row(entry["name"], " ".join(written(entry["settings"])), entry["summary"])
        console.print(table, "")
    console.print(
        "A spec is name or name:key=value,key=value. Slashes give several: schur:gamma=0.5/0.9.\n"
        "py:sklearn.covariance.OAS names any class that can be imported.\n"
        "model:FOLDER reads a vendor's loadings, factor_covariance and specific_variance files."
    )


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """Return the name, default settings and summary of every estimator, allocator and signal."""
    found = {
        f"{registry.kind}s": [
            _entry(name, maker, maker().get_params(deep=False))
            for name, maker in registry.classes.items()
        ]
        for registry in (ESTIMATORS, ALLOCATORS)
    }
    return found | {
        "signals": [_entry(name, signal.compute, {}) for name, signal in SIGNALS.items()]
    }


def written(settings: dict[str, Any]) -> list[str]:
    """Return each setting as `key=default`, as in a spec, or as `key` if its default is None."""
    return [key if default is None else f"{key}={default}" for key, default in settings.items()]


def _entry(name: str, source: object, settings: dict[str, Any]) -> dict[str, Any]:
    summary = (inspect.getdoc(source) or "").partition("\n")[0]
    return {"name": name, "settings": settings, "summary": summary}
