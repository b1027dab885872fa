"""Each flag is built from the declaration of its setting.

A flag that is not given is left out of the parsed options, so its setting keeps its default.
"""

from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import MISSING
from typing import Any

from schurfolio.cli.commands import COMMANDS, TOPICS
from schurfolio.config.declared import PYTHON_ONLY, AssetNames, Setting, declarations
from schurfolio.errors import InputError


class _StoreOnce(Action):
    """Stores a flag's value, and refuses a second, different one that would silently replace it."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> None:
        if flag and getattr(namespace, self.dest, values) != values:
            first = getattr(namespace, self.dest)
            raise InputError(f"{flag} is given twice, as {first} and as {values}. It takes one.")
        setattr(namespace, self.dest, values)


class _NegatedSwitch(BooleanOptionalAction):
    """Stores False for a flag that switches its setting off, and True for its --no- form."""

    def __call__(self, parser: Any, namespace: Namespace, values: Any, flag: Any = None) -> None:
        setattr(namespace, self.dest, flag.startswith("--no-"))


def settings_of(command: str) -> dict[str, tuple[str, Setting]]:
    """Return a command's settings by name, each as its topic in --help and its declaration."""
    found: dict[str, tuple[str, Setting]] = {}
    for title, kind in COMMANDS[command].groups:
        for name, setting in declarations(kind).items():
            if setting.flag is not PYTHON_ONLY:
                found.setdefault(name, (TOPICS.get(name, title), setting))
    return found


def flags_of(setting: Setting) -> tuple[str, ...]:
    """Return the flags that give a setting, which by default are its name with hyphens."""
    return setting.flag.names or ("--" + setting.name.replace("_", "-"),)


def form_of(setting: Setting) -> str:
    """Return the placeholder that shows how a setting's value is written, such as N or FILE."""
    if setting.flag.metavar or setting.choices:
        return setting.flag.metavar or "{" + ",".join(setting.choices) + "}"
    if setting.type == AssetNames:
        return "ASSET"
    forms = {bool: "true or false", int: "N", float: "X"}
    return forms.get(setting.kinds[0], "NAME")


def add_flag(parser: Any, setting: Setting) -> Action:
    """Add a setting's flag to a `parser`, or to one of its groups."""
    return parser.add_argument(*flags_of(setting), **_argparse_options(setting))


def _argparse_options(setting: Setting) -> dict[str, Any]:
    """Return the keywords of `add_argument` for a setting."""
    default, text = setting.default, setting.help.replace("%", "%%")
    if default and default is not MISSING and not setting.flag.negates:
        shown = " ".join(default) if isinstance(default, tuple) else default
        text += f" Default: {'yes' if default is True else shown}."
    if not flags_of(setting)[0].startswith("-"):
        count = "*" if setting.repeats else None if default is MISSING else "?"
        return {"help": text, "metavar": form_of(setting), "nargs": count}
    if setting.type is bool:
        action = _NegatedSwitch if setting.flag.negates else BooleanOptionalAction
        return {"help": text, "dest": setting.name, "action": action}
    return {
        "help": text + " Repeat for more." * (setting.repeats and default != ()),
        "dest": setting.name,
        "metavar": form_of(setting),
        "action": "append" if setting.repeats else _StoreOnce,
        "required": default is MISSING and not setting.repeats,
    }
