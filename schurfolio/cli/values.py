"""The text of flags is converted here to the values of settings."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import schurfolio
from schurfolio.cli.commands import COMMANDS
from schurfolio.cli.flags import form_of, settings_of
from schurfolio.config.constraints import Constraints
from schurfolio.config.declared import AssetNames, Declared, Setting, declarations
from schurfolio.config.settings import Settings
from schurfolio.errors import InputError


def read_options(flags: Mapping[str, Any], command: str) -> dict[str, Any]:
    """Convert parsed flags to the library's keywords.

    Files of values are read, the constraints become one object, and settings with several values
    are gathered under `vary`.
    """
    settings = settings_of(command)
    options: dict[str, Any] = {}
    varied: dict[str, list[Any]] = {}
    # The files come last, since other settings say how to read them.
    for name in sorted(flags, key=lambda name: bool(settings[name][1].flag.reader)):
        setting, given = settings[name][1], flags[name]
        if name == "vary":
            for key, values in pairs(setting, given):
                key = key.replace("-", "_")
                if key in flags:
                    raise InputError(f"`{key}` is both given and varied. Leave one out.")
                values = values.split("/") if isinstance(values, str) else values
                swept = settings[key][1] if key in settings and isinstance(values, list) else None
                varied[key] = [_value(swept, each, options) for each in values] if swept else values
        elif setting.by_name:
            options[name] = _read_mapping(setting, given, options)
        elif setting.type == AssetNames:
            options[name] = [asset.strip() for assets in given for asset in assets.split(",")]
        elif isinstance(given, str) and len(each := alternatives(setting, given)) > 1:
            if "vary" not in settings:
                raise InputError(f"`{name}` takes one value here. Only `schurfolio run` sweeps.")
            varied[name] = [_value(setting, text, options) for text in each]
        else:
            options[name] = _value(setting, given, options)
    takes_constraints = any(kind is Constraints for _, kind in COMMANDS[command].groups)
    if takes_constraints and (constraints := pop_settings(options, Constraints)):
        options["constraints"] = Constraints(**constraints)
    return options | ({"vary": varied} if varied else {})


def alternatives(setting: Setting, text: str) -> list[str]:
    """Split a sweep's values at the slashes, unless the text may be a path or cannot be swept."""
    sweepable = setting.name in declarations(Settings) | declarations(Constraints)
    numeric = re.fullmatch(r"[-+\d.e/]+", text) and "X" in form_of(setting)
    return text.split("/") if sweepable and (numeric or "FILE" not in form_of(setting)) else [text]


def pop_settings(options: dict[str, Any], kind: type[Declared]) -> dict[str, Any]:
    """Remove the options that the class `kind` declares, and return them."""
    return {name: options.pop(name) for name in declarations(kind) if name in options}


def parse(setting: Setting, text: str) -> Any:
    """Convert one flag's text to its setting's type, and check it."""
    if text.lower() == "none" and type(None) in setting.kinds:
        return None
    if ":" in text and "MIN:MAX" in form_of(setting):
        return setting.checked(_range(text), from_text=True)
    return setting.checked(text.lower() if setting.choices else text, from_text=True)


def _value(setting: Setting, given: Any, options: Mapping[str, Any]) -> Any:
    """Return a setting's value, read from a file if the text names one, and otherwise parsed."""
    if not isinstance(given, str):
        return given
    if setting.flag.reader and not re.fullmatch(r"[-+\d.e%]+|none", given):
        return _from_file(setting, given, options)
    return parse(setting, given)


def pairs(setting: Setting, items: list[Any]) -> Iterator[tuple[str, Any]]:
    """Yield (name, value) from items that are each a NAME=VALUE or a table of a study file."""
    for item in items:
        if isinstance(item, str) and "=" not in item:
            raise InputError(f"Cannot read {item!r}. Write `{setting.name}` {form_of(setting)}.")
        for name, value in item.items() if isinstance(item, dict) else [item.rpartition("=")[::2]]:
            if isinstance(value, dict) and setting.name != "vary":
                dotted = f"{name}.{next(iter(value), '')}"
                raise InputError(f'In `{setting.name}`, put quotes around a name: "{dotted}".')
            yield name, value


def _from_file(setting: Setting, path: str, options: Mapping[str, Any]) -> Any:
    """Read a file with the setting's reader, passing on those options that the reader takes."""
    read = getattr(schurfolio.data, setting.flag.reader or "")
    hints = options.keys() & inspect.signature(read).parameters.keys()
    return read(path, **{name: options[name] for name in hints})


def _read_mapping(setting: Setting, items: list[Any], options: Mapping[str, Any]) -> Any:
    """Merge the items of a setting that has a value for each name.

    An item is a NAME=VALUE, a study file's table, or a file. A file holds values by name or, for a
    setting written NAME=FILE, one value that is named after the file. A dated table must be the
    only item, and is returned as it is.
    """
    merged: dict[str, Any] = {}
    form = form_of(setting)
    for item in items:
        if isinstance(item, str) and "FILE" in form and ("=" not in item or Path(item).exists()):
            table = _from_file(setting, item, options)
            if form == "NAME=FILE":
                name = Path(item).name
                name = name.partition(".")[0] if Path(item).exists() else name.rpartition("#")[2]
                if name in merged:
                    raise InputError(f"Two `{setting.name}` are named {name}. Write NAME=FILE.")
                table = {name: table}
            elif getattr(table, "ndim", 1) > 1:
                if len(items) > 1:
                    raise InputError(f"A dated table must be all of `{setting.name}`.")
                return table
            merged |= dict(table.items())
            continue
        for name, value in pairs(setting, [item]):
            if form == "NAME=FILE":
                merged[name] = _from_file(setting, value, options)
            elif form.endswith("FIRST:LAST"):
                ends = value.split(":") if isinstance(value, str) else value
                merged[name] = (
                    [str(end) or None for end in ends] if isinstance(ends, list) else ends
                )
            else:
                given = _range(value) if "MIN:MAX" in form else value
                merged |= setting.checked({name: given}, from_text=isinstance(value, str))
    return merged


def _range(value: Any) -> tuple[float | None, ...]:
    """Convert MIN:MAX, or a pair, to two floats, with None for a side that has no bound."""
    with suppress(TypeError, ValueError):
        least, most = value.split(":") if isinstance(value, str) else value
        return tuple(
            None if side == "" or math.isinf(float(side)) else float(side) for side in (least, most)
        )
    raise InputError(f"Cannot read {value!r}. Write MIN:MAX, without a side that has no bound.")
