"""From flags to the keywords of `walk_forward` and `target_weights`."""

import math
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from schurfolio import data
from schurfolio.cli.sources import split_names
from schurfolio.errors import InputError
from schurfolio.strategies import Constraints


def gather_settings(options: dict[str, Any]) -> None:
    """Read the files that the options name, and fold the constraints into one object."""
    decimal, encoding = options.get("decimal"), options.get("encoding")
    readers: dict[str, tuple[Callable[[str], dict[str, Any]], Callable[[Any], Any]]] = {
        "bounds": (lambda path: data.load_bounds(path, decimal, encoding), _range),
        "group_bounds": (lambda path: data.load_bounds(path, decimal, encoding), _range),
        "costs": (lambda path: data.load_costs(path, decimal, encoding), float),
        "groups": (lambda path: data.load_groups(path, encoding), lambda group: group),
    }
    for name in readers.keys() & options.keys():
        options[name] = _by_name(name, options[name], *readers[name])
    for name in options.keys() & {"keep", "confirm_prices"}:
        options[name] = split_names(options[name])
    if "members" in options:
        options["members"] = data.load_members(
            options["members"], options.get("date_order"), encoding
        )
    options["long_only"] = not options.pop("long_short", False)
    given = {
        field.name: options.pop(field.name)
        for field in fields(Constraints)
        if field.name in options
    }
    options["constraints"] = Constraints(**given)


def _by_name(
    flag: str, items: list[Any], load: Callable[[str], dict[str, Any]], read: Callable[[Any], Any]
) -> dict[str, Any]:
    """Each item is a file, a NAME=VALUE, or a study file's table."""
    merged: dict[str, Any] = {}
    for item in items:
        if isinstance(item, str) and ("=" not in item or Path(item).exists()):
            merged |= load(item)
            continue
        pairs = item.items() if isinstance(item, dict) else [item.rpartition("=")[::2]]
        for name, value in pairs:
            try:
                if isinstance(value, dict):
                    raise InputError(
                        f'Put quotes around a name with a dot: "{name}.{next(iter(value), "")}".'
                    )
                merged[name] = read(value)
            except (TypeError, ValueError) as error:
                raise InputError(f"Cannot read {value!r} for {name} in {flag}. {error}") from None
    return merged


def _range(value: Any) -> tuple[float | None, float | None]:
    sides = value.split(":") if isinstance(value, str) else value
    if not isinstance(sides, list) or len(sides) != 2:
        raise InputError("Write MIN:MAX, leaving out a side that has no bound.")
    least, most = (None if side == "" or math.isinf(float(side)) else float(side) for side in sides)
    return least, most
