"""From the text of flags to the values of settings."""

import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import schurfolio
from schurfolio.cli.arguments import form_of, settings_of
from schurfolio.declared import AssetNames, Declared, Setting, declarations
from schurfolio.errors import InputError
from schurfolio.strategies.optimisation.terms import Constraints


def read_options(flags: Mapping[str, Any], command: str) -> dict[str, Any]:
    """Keywords for the library. Files of settings are read, and constraints become one object."""
    settings = settings_of(command)
    options: dict[str, Any] = {}
    # The files come last, since other settings say how to read them.
    for name in sorted(flags, key=lambda name: bool(settings[name][1].flag.reader)):
        setting, given = settings[name][1], flags[name]
        if setting.by_name:
            options[name] = _by_name(setting, given, options)
        elif setting.flag.reader:
            options[name] = _from_file(setting, given, options)
        elif setting.type == AssetNames:
            options[name] = [asset.strip() for assets in given for asset in assets.split(",")]
        else:
            options[name] = parse(setting, given) if isinstance(given, str) else given
    if constraints := take(options, Constraints):
        options["constraints"] = Constraints(**constraints)
    return options


def take(options: dict[str, Any], kind: type[Declared]) -> dict[str, Any]:
    """Remove from the options those that `kind` declares, and give them."""
    return {name: options.pop(name) for name in declarations(kind) if name in options}


def parse(setting: Setting, text: str) -> Any:
    """One flag's value, of its setting's type."""
    if ":" in text and "MIN:MAX" in form_of(setting):
        return setting.checked(_range(text), from_text=True)
    return setting.checked(text.lower() if setting.choices else text, from_text=True)


def _from_file(setting: Setting, path: str, options: Mapping[str, Any]) -> Any:
    read = getattr(schurfolio.data, setting.flag.reader or "")
    hints = options.keys() & inspect.signature(read).parameters.keys()
    return read(path, **{name: options[name] for name in hints})


def _by_name(setting: Setting, items: list[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Each item is a file, a NAME=VALUE, or a study file's table."""
    merged: dict[str, Any] = {}
    for item in items:
        if isinstance(item, str) and ("=" not in item or Path(item).exists()):
            merged |= _from_file(setting, item, options)
            continue
        pairs = item.items() if isinstance(item, dict) else [item.rpartition("=")[::2]]
        for name, value in pairs:
            if isinstance(value, dict):
                dotted = f"{name}.{next(iter(value), '')}"
                raise InputError(f'In `{setting.name}`, put quotes around a name: "{dotted}".')
            given = _range(value) if "MIN:MAX" in form_of(setting) else value
            merged |= setting.checked({name: given}, from_text=isinstance(value, str))
    return merged


def _range(value: Any) -> tuple[float | None, ...]:
    with suppress(TypeError, ValueError):
        least, most = value.split(":") if isinstance(value, str) else value
        return tuple(
            None if side == "" or math.isinf(float(side)) else float(side) for side in (least, most)
        )
    raise InputError(f"Cannot read {value!r}. Write MIN:MAX, without a side that has no bound.")
