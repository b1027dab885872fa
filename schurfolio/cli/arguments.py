"""Flags, made from the settings' declarations. One that is not given keeps its default."""

from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from dataclasses import MISSING
from typing import Any

from schurfolio.cli.commands import COMMANDS
from schurfolio.config.declared import PYTHON_ONLY, AssetNames, Setting, declarations
from schurfolio.errors import InputError
from schurfolio.version import __version__


class _Once(Action):
    """Stores a flag's value. argparse would let a second one silently replace the first."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> None:
        if flag and getattr(namespace, self.dest, values) != values:
            first = getattr(namespace, self.dest)
            raise InputError(f"{flag} is given twice, as {first} and as {values}. It takes one.")
        setattr(namespace, self.dest, values)


class _Negating(BooleanOptionalAction):
    def __call__(self, parser: Any, namespace: Namespace, values: Any, flag: Any = None) -> None:
        setattr(namespace, self.dest, flag.startswith("--no-"))


def settings_of(command: str) -> dict[str, tuple[str, Setting]]:
    """By name: the title that each setting goes under, and its declaration."""
    found: dict[str, tuple[str, Setting]] = {}
    for title, kind in COMMANDS[command].groups:
        for name, setting in declarations(kind).items():
            if setting.flag is not PYTHON_ONLY:
                found.setdefault(name, (title, setting))
    return found


def flags_of(setting: Setting) -> tuple[str, ...]:
    return setting.flag.names or ("--" + setting.name.replace("_", "-"),)


def form_of(setting: Setting) -> str:
    """How its value is written."""
    if setting.flag.metavar or setting.choices:
        return setting.flag.metavar or "{" + ",".join(setting.choices) + "}"
    if setting.type == AssetNames:
        return "ASSET"
    forms = {bool: "true or false", int: "N", float: "X"}
    return forms.get(setting.kinds[0], "NAME")


def build_parser(adjust: Callable[[Action, Setting], None] | None = None) -> ArgumentParser:
    """`adjust` is given each flag once it is made."""
    parser = ArgumentParser(
        prog="schurfolio",
        description="Which covariance estimator and allocator give the least risk out of sample?",
    )
    parser.add_argument("--version", action="version", version=f"schurfolio {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, _) in COMMANDS.items():
        settings = settings_of(name)
        command = commands.add_parser(
            name, help=purpose, description=purpose, argument_default=SUPPRESS, allow_abbrev=False
        )
        if "sources" in settings:
            command.usage = "%(prog)s [SOURCE ...] [options]"
            command.epilog = "A source that ends in .toml is a study file, which holds flags."
        groups = {title: command.add_argument_group(title) for title, _ in COMMANDS[name].groups}
        for title, setting in settings.values():
            action = groups[title].add_argument(*flags_of(setting), **_argument(setting))
            if adjust:
                adjust(action, setting)
    return parser


def _argument(setting: Setting) -> dict[str, Any]:
    default, text = setting.default, setting.help.replace("%", "%%")
    if default and default is not MISSING and not setting.flag.negates:
        shown = " ".join(default) if isinstance(default, tuple) else default
        text += f" Default: {'yes' if default is True else shown}."
    if not flags_of(setting)[0].startswith("-"):
        count = "*" if setting.repeats else None if default is MISSING else "?"
        return {"help": text, "metavar": form_of(setting), "nargs": count}
    if setting.type is bool:
        action = _Negating if setting.flag.negates else BooleanOptionalAction
        return {"help": text, "dest": setting.name, "action": action}
    return {
        "help": text + " Repeat for more." * (setting.repeats and default != ()),
        "dest": setting.name,
        "metavar": form_of(setting),
        "action": "append" if setting.repeats else _Once,
        "required": default is MISSING and not setting.repeats,
    }
