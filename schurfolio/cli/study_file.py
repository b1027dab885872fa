"""A study file, such as study.toml, holds the flags of a command in TOML."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from schurfolio.cli.commands import AccountFile
from schurfolio.cli.flags import flags_of, form_of, settings_of
from schurfolio.cli.values import alternatives, pairs, parse
from schurfolio.config.declared import Setting, declarations
from schurfolio.errors import InputError, unknown

FORMAT_VERSION = 1
SECTIONS = ("run", "weights")


def with_study_file(flags: dict[str, Any], command: str) -> dict[str, Any]:
    """Merge in the study file among the sources, if there is one. The flags override it."""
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
        options = _options(document, command, studies[0].parent, flags)
    except (tomllib.TOMLDecodeError, UnicodeError, InputError) as error:
        raise InputError(f"{studies[0]}: {error}") from None
    if "sources" not in options:
        raise InputError(
            f'{studies[0]} names no prices. Add a line such as sources = ["prices.csv"].'
        )
    return options


def is_download(source: str) -> bool:
    """Return whether a source starts with a provider's name, and not with a drive's letter."""
    return source.find(":") > 1


def _options(
    document: dict[str, Any], command: str, folder: Path, flags: dict[str, Any]
) -> dict[str, Any]:
    """Return a command's options: the top-level keys, then its own section, then the `flags`."""
    if document.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"This schurfolio reads format_version {FORMAT_VERSION}. Upgrade it.")
    sections = {name: document.pop(name, {}) for name in SECTIONS}
    if not all(isinstance(section, dict) for section in sections.values()):
        raise InputError("run and weights are sections: write [run] or [weights].")
    if "out" in document:
        raise InputError(
            "out is a folder for run and a file for weights. Put it under [run] or [weights]."
        )
    if "report" in document:  # a switch for run, and a file for weights
        section = "run" if isinstance(document["report"], bool) else "weights"
        sections[section].setdefault("report", document.pop("report"))
    shared = _read_section(document, _keys("run") | _keys("weights") | _keys(command), folder)
    own = {name: _read_section(section, _keys(name), folder) for name, section in sections.items()}
    wanted = settings_of(command)
    stated = shared | (_for_risk(own["weights"]) if command == "risk" else own.get(command, {}))
    options = {name: value for name, value in stated.items() if name in wanted}
    if command == "risk":
        options = _with_one_book(options, flags)
    options |= flags
    if command == "weights":  # a varied setting's default may be a value that was never tested
        for name, _ in pairs(_keys("run")["vary"], shared.get("vary", [])):
            if (name := name.replace("-", "_")) in wanted and name not in options:
                raise InputError(
                    f"{name} is varied, and weights need one value. Give it under [weights], or "
                    f"pass `{name}`."
                )
    return options


def _for_risk(section: dict[str, Any]) -> dict[str, Any]:
    """Return what `risk` takes from [weights]: the live book and its settings, but no output."""
    return {
        "weights" if name == "targets" else name: value
        for name, value in section.items()
        if name not in ("report", "json")
    }


def _with_one_book(options: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Keep one of a study's books for `risk`: the kind that a flag names, or else the holdings."""
    is_account = "holdings" in options | flags and "weights" not in flags
    other_book = ("weights",) if is_account else declarations(AccountFile)
    return {name: value for name, value in options.items() if name not in other_book}


def _keys(command: str) -> dict[str, Setting]:
    """Return a command's settings under every key by which a study file may name them.

    A key is a setting's keyword, or its flag with underscores. Specs may also be in the plural.
    """
    keys: dict[str, Setting] = {}
    for _, setting in settings_of(command).values():
        flag = flags_of(setting)[-1].lstrip("-").replace("-", "_")
        plural = f"{flag}s" if form_of(setting) == "SPEC" else flag
        keys |= dict.fromkeys((setting.name, flag, plural), setting)
    return keys


def _read_section(
    table: dict[str, Any], settings: Mapping[str, Setting], folder: Path
) -> dict[str, Any]:
    """Return a TOML table's values by their settings' names, as argparse would give them."""
    options: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in settings:
            raise unknown("key", written, [*settings, *SECTIONS])
        setting = settings[key]
        if setting.repeats:
            items = value if isinstance(value, list) else [value]
            options[setting.name] = [_as_flag(key, item, setting, folder) for item in items]
        else:
            options[setting.name] = _as_flag(key, value, setting, folder)
    return options


def _as_flag(key: str, value: Any, setting: Setting, folder: Path) -> Any:
    """Convert a TOML value to what argparse would give, with paths from the study's `folder`."""
    if setting.type is bool and isinstance(value, bool):
        return value != (setting.flag.negates and key != setting.name)
    form = form_of(setting)
    if setting.by_name and isinstance(value, dict):
        if form == "NAME=FILE":
            return {name: _resolve_path(str(path), "FILE", folder) for name, path in value.items()}
        return value
    text = value
    if isinstance(value, list) and not setting.repeats:  # a range, or the values of a sweep
        text = (":" if ":" in form else "/").join(map(str, value))
    try:
        if setting.type is bool or isinstance(text, bool | list | dict):
            raise InputError
        if not setting.repeats and not setting.flag.reader:
            for each in alternatives(setting, str(text)):
                parse(setting, each)
    except InputError:
        raise InputError(f"{key} cannot be {value!r}. It takes {form}: {setting.help}") from None
    return _resolve_path(str(text), form, folder)


def _resolve_path(text: str, form: str, folder: Path) -> str:
    """Prefix the study's `folder` to any path in `text`, whose placeholder is `form`."""

    def path(relative: str) -> str:
        return str(folder / Path(relative).expanduser())

    provider, _, request = text.partition(":")
    if provider.lower() == "model" and request and (form == "SPEC" or "ESTIMATOR" in form):
        return f"{provider}:{path(request.strip())}"
    if form == "SOURCE" and is_download(text):
        return f"{provider}:@{path(request[1:])}" if request[:1] == "@" else text
    if form in ("SOURCE", "FILE", "DIR") or (form.startswith("FILE|") and "=" not in text):
        return path(text)
    if form == "NAME=FILE":
        name, sign, file = text.rpartition("=")
        return name + sign + path(file)
    if form.endswith("|FILE") and (folder / text.partition("#")[0]).is_file():
        return path(text)
    return text
