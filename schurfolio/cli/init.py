"""`schurfolio init` writes a study file in which every setting is explained."""

import json
import os
import shlex
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from schurfolio.cli.commands import NewStudy
from schurfolio.cli.flags import form_of, settings_of
from schurfolio.cli.messages import for_terminal
from schurfolio.cli.study_file import FORMAT_VERSION, SECTIONS, is_download
from schurfolio.config.declared import Setting
from schurfolio.errors import InputError

_INTRODUCTION = """\
## A study, for `schurfolio run` and `schurfolio weights`. Flags override what it says.
## To change a setting, remove the # before it. Each shows its default, or in <> what it takes.
## Rates and risks are yearly fractions, and paths are relative to this file.
## For `run`, a list of values is a sweep: window = [126, 252]."""
_WIDTH = 100


def main(options: dict[str, Any]) -> None:
    given = NewStudy(**options)
    path = Path(given.file)
    if path.suffix.lower() != ".toml":
        raise InputError(f"A study file's name ends in .toml. For its prices: --prices {path}")
    text = "\n".join(_lines([_relative_source(source, path.parent) for source in given.prices]))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text + "\n")
    except FileExistsError:
        raise InputError(f"{path} is there already. Choose another name.") from None
    command = shlex.join(["schurfolio", "run", str(path)])
    print(for_terminal(f"Wrote {path}. Edit it, and then: {command}"), file=sys.stderr)


def _lines(sources: list[str]) -> Iterator[str]:
    """Yield the file's lines: the settings that `run` and `weights` share, then each one's own."""
    settings = {command: settings_of(command) for command in SECTIONS}
    run, weights = settings.values()
    shared = {name: entry for name, entry in run.items() if weights.get(name) == entry}
    yield from (_INTRODUCTION, f"format_version = {FORMAT_VERSION}", "")
    yield from _comment(f"{run['sources'][1].help} With none, `run` takes simulated prices.")
    yield f"sources = {_toml(sources)}"
    for heading in dict.fromkeys(title for title, _ in shared.values()):
        yield from ("", f"## --- {heading.capitalize()} ---")
        for name, (title, setting) in shared.items():
            if title == heading and name != "sources":
                yield from _entry(setting)
    for command, own in settings.items():
        yield from ("", f"[{command}]")
        for name, (_, setting) in own.items():
            if name not in shared:
                yield from _entry(setting)


def _entry(setting: Setting) -> Iterator[str]:
    """Yield a setting's help, and a commented-out line with its default or a placeholder."""
    default = setting.default
    shown = isinstance(default, int | float | str) or (isinstance(default, tuple) and default)
    form = f"<{form_of(setting)}>"
    value = _toml(default) if shown else f"[{form}]" if setting.repeats else form
    yield from ("", *_comment(setting.help), f"# {setting.name} = {value}")


def _comment(text: str) -> list[str]:
    return [f"## {line}" for line in textwrap.wrap(text, _WIDTH - 3, break_on_hyphens=False)]


def _toml(value: Any) -> str:
    """Return a value as TOML, which writes numbers, strings and lists just as JSON does."""
    return json.dumps(value, ensure_ascii=False)


def _relative_source(source: str, folder: Path) -> str:
    """Rewrite any relative path in a source so that it starts from the study file's `folder`."""

    def relative(path: str) -> str:
        return path if Path(path).expanduser().is_absolute() else os.path.relpath(path, folder)

    if not is_download(source):
        return relative(source)
    provider, listed, path = source.partition(":@")
    return provider + listed + relative(path) if listed else source
