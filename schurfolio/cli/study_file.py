"""study.toml: the flags, written down. Keys and their types are read off the parsers."""

import tomllib
from argparse import Action, ArgumentParser
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from schurfolio.errors import InputError, unknown

FORMAT_VERSION = 1
_SECTIONS = ("run", "weights")


def with_study_file(
    flags: dict[str, Any], command: str, parsers: Mapping[str, ArgumentParser]
) -> dict[str, Any]:
    """The options of the study file among the sources, if there is one, overridden by the flags."""
    sources = flags.pop("sources", [])
    studies = [Path(source) for source in sources if source.lower().endswith(".toml")]
    if others := [source for source in sources if not source.lower().endswith(".toml")]:
        flags["sources"] = others
    if len(studies) > 1:
        raise InputError("Give one study file at a time.")
    if not studies:
        return flags
    try:
        document = tomllib.loads(studies[0].read_text(encoding="utf-8-sig"))
        options = _options(document, command, parsers, studies[0].parent) | flags
    except (tomllib.TOMLDecodeError, UnicodeError, InputError) as error:
        raise InputError(f"{studies[0]}: {error}") from None
    if not options.get("sources"):
        raise InputError(
            f'{studies[0]} names no prices. Add a line such as sources = ["prices.csv"].'
        )
    return options


def _options(
    document: dict[str, Any], command: str, parsers: Mapping[str, ArgumentParser], folder: Path
) -> dict[str, Any]:
    if document.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"This schurfolio reads format_version {FORMAT_VERSION}. Upgrade it.")
    keys = {name: _keys(parser) for name, parser in parsers.items()}
    sections = {name: document.pop(name, {}) for name in _SECTIONS}
    if "out" in document:
        raise InputError(
            "out is a folder for run and a file for weights. Put it under [run] or [weights]."
        )
    shared = _read(document, keys["run"] | keys["weights"], folder)
    own = {name: _read(section, keys[name], folder) for name, section in sections.items()}
    wanted = {action.dest for action in keys[command].values()}
    return {name: value for name, value in shared.items() if name in wanted} | own.get(command, {})


def _keys(parser: ArgumentParser) -> dict[str, Action]:
    """A flag's key is its name with underscores; -e and -a also go by their plurals."""
    return {
        name.lstrip("-").replace("-", "_"): action
        for action in parser._actions
        for name in (action.dest, *action.option_strings[-1:])
        if action.dest != "help" and not (action.nargs == 0 and name.startswith("--no-"))
    }


def _read(table: Any, actions: Mapping[str, Action], folder: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError("run and weights are sections: write [run] or [weights].")
    options = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in actions:
            raise unknown("key", written, [*actions, *_SECTIONS])
        action = actions[key]
        if action.nargs == "*" or type(action).__name__ == "_AppendAction":
            items = value if isinstance(value, list) else [value]
            options[action.dest] = [_value(key, item, action, folder) for item in items]
        else:
            options[action.dest] = _value(key, value, action, folder)
    return options


def _value(key: str, value: Any, action: Action, folder: Path) -> Any:
    by_name = "=" in str(action.metavar)
    if (action.nargs == 0 and isinstance(value, bool)) or (by_name and isinstance(value, dict)):
        return value
    try:
        if action.nargs == 0 or isinstance(value, bool | list | dict):
            raise ValueError
        converted: Any = action.type(str(value)) if callable(action.type) else str(value)
    except ValueError:
        expected = "true or false" if action.nargs == 0 else action.metavar or action.choices
        raise InputError(
            f"{key} cannot be {value!r}. It takes {expected}: {action.help}."
        ) from None
    # Paths are relative to the study file, wherever it is run from.
    if action.dest == "sources":
        provider, colon, request = converted.partition(":")
        if colon and len(provider) > 1:
            return (
                f"{provider}:@{_beside(request[1:], folder)}" if request[:1] == "@" else converted
            )
        return str(_beside(converted, folder))
    if action.metavar in ("FILE", "DIR") or (by_name and "=" not in converted):
        return type(converted)(_beside(converted, folder))
    return converted


def _beside(path: str | Path, folder: Path) -> Path:
    return folder / Path(path).expanduser()
