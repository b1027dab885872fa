"""Gathers the site's pages in build/docs, and fills in the reference from the code."""

import inspect
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import MISSING
from pathlib import Path
from typing import Any

import griffe

import schurfolio
from schurfolio.cli.commands import COMMANDS
from schurfolio.cli.flags import flags_of, form_of, settings_of
from schurfolio.cli.list import catalogue, written
from schurfolio.config.declared import Setting
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "build" / "docs"
_FROM_ROOT = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
_DOCSTRING_ALONE = "{members: false, show_root_heading: false, show_root_toc_entry: false}"
_DOWNLOADS = ("examples", "notebooks")


def main() -> None:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    for page, source in _FROM_ROOT.items():
        text = (ROOT / source).read_text("utf-8")
        (PAGES / page).write_text(text.replace("](docs/", "]("), "utf-8")
    for folder in _DOWNLOADS:
        shutil.copytree(ROOT / folder, PAGES / folder, ignore=shutil.ignore_patterns(".*", "__*"))
    for page in PAGES.rglob("*.md"):
        page.write_text(_filled(page.read_text("utf-8")), "utf-8")


def _filled(markdown: str) -> str:
    """With each `<!-- generated: NAME -->` written out, and links to the files that were copied."""
    sections = {"settings": _settings, "specs": _specs}
    markdown = re.sub(rf"\]\(\.\./({'|'.join(_DOWNLOADS)})/", r"](\1/", markdown)
    return re.sub(
        r"<!-- generated: (\w+) -->", lambda found: "\n".join(sections[found[1]]()), markdown
    )


class Declarations(griffe.Extension):
    """Gives the reference the signatures and docstrings that are only made on import."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not (obj.docstring and obj.parent and obj.parent.is_module):
            return
        public = getattr(schurfolio, obj.name, None)
        if getattr(public, "__module__", None) != obj.parent.path:
            return
        obj.docstring.value = inspect.cleandoc(public.__doc__)
        if isinstance(obj, griffe.Function) and "__signature__" in vars(public):
            obj.parameters = griffe.Parameters(
                *map(_parameter, public.__signature__.parameters.values())
            )


def _parameter(given: inspect.Parameter) -> griffe.Parameter:
    default = repr(given.default)
    if isinstance(given.default, schurfolio.Constraints):
        default = "Constraints()"
    return griffe.Parameter(
        given.name,
        kind=griffe.ParameterKind(given.kind.description),
        default=None if given.default is given.empty else default,
    )


def _settings() -> Iterator[str]:
    """First the groups that `run` and `weights` share, and then what each command adds."""
    run, weights = settings_of("run"), settings_of("weights")
    shared = [entry for name, entry in run.items() if weights.get(name) == entry]
    titles = dict.fromkeys(title for title, _ in shared)
    for title in titles:
        yield f"## {title.capitalize()}"
        yield from _table(setting for its, setting in shared if its == title)
    for name, command in COMMANDS.items():
        entries = settings_of(name).values()
        taken = {title for title, setting in entries if (title, setting) in shared}
        links = ", ".join(f"[{title}](#{title})" for title in titles if title in taken)
        yield from (f"## `schurfolio {name}`", "", command.purpose)
        yield f"It takes the settings under {links}." if links else ""
        if own := [setting for title, setting in entries if (title, setting) not in shared]:
            yield from _table(own)


def _table(settings: Iterable[Setting]) -> Iterator[str]:
    yield from ("", "| setting | meaning |", "|---|---|")
    for setting in settings:
        flags, default = flags_of(setting), setting.default
        form = "" if setting.type is bool else form_of(setting)
        usage = f"{', '.join(flags)} {form}".strip() if flags[0].startswith("-") else form
        meaning = setting.help.replace("|", "&#124;").replace(">", "&gt;")
        is_empty = default is False or default in (MISSING, None, (), {})
        if not (is_empty or setting.flag.negates):
            meaning += f" Default: `{' '.join(default) if type(default) is tuple else default}`."
        yield f"| `{setting.name}` | `{usage}`<br>{meaning} |"
    yield ""


def _specs() -> Iterator[str]:
    classes = {"estimators": ESTIMATORS.classes, "allocators": ALLOCATORS.classes}
    for kind, entries in catalogue().items():
        yield from (f"## {kind.capitalize()}", "", "| name | what it is |", "|---|---|")
        for entry in entries:
            name = f"`{entry['name']}`"
            name = f"[{name}](#{entry['name']})" if kind in classes else name
            yield f"| {name} | {entry['summary']} |"
        yield ""
    for kind, makers in classes.items():
        yield f"## The {kind}' settings"
        for entry in catalogue()[kind]:
            maker = makers[entry["name"]]
            settings = ", ".join(f"`{each}`" for each in written(entry["settings"])) or "none"
            yield from ("", f"### `{entry['name']}`", "")
            yield f"Class: `{maker.__name__}`. Settings: {settings}.\n"
            yield f"::: {maker.__module__}.{maker.__name__}"
            yield f"    options: {_DOCSTRING_ALONE}"


if __name__ == "__main__":
    main()
