"""This module builds the parser of all the commands, and reads a command line with it."""

from argparse import SUPPRESS, Action, ArgumentParser
from collections.abc import Callable, Sequence
from typing import Any

from schurfolio.cli.commands import COMMANDS
from schurfolio.cli.flags import add_flag, flags_of, settings_of
from schurfolio.cli.help import ShowHelp, usage_of
from schurfolio.config.declared import Setting
from schurfolio.errors import unknown
from schurfolio.version import __version__


def build_parser(adjust: Callable[[Action, Setting], None] | None = None) -> ArgumentParser:
    """Build the parser of all commands, calling `adjust` on each flag as it is added."""
    parser = ArgumentParser(
        prog="schurfolio",
        description="Which covariance estimator and allocator give the least risk out of sample?",
    )
    parser.add_argument("--version", action="version", version=f"schurfolio {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, declared in COMMANDS.items():
        command = commands.add_parser(
            name, help=declared.purpose, usage=usage_of(name), argument_default=SUPPRESS,
            allow_abbrev=False, add_help=False,
        )  # fmt: skip
        command.add_argument("-h", "--help", action=ShowHelp, nargs="?")
        for _, setting in settings_of(name).values():
            action = add_flag(command, setting)
            if adjust:
                adjust(action, setting)
    return parser


def parse_flags(arguments: Sequence[str] | None) -> dict[str, Any]:
    """Return the command and the flags that were given, and name the nearest to an unknown flag."""
    parser = build_parser()
    flags, strays = parser.parse_known_args(arguments)
    for stray in (stray for stray in strays if stray.startswith("--")):
        known = (flag for _, each in settings_of(flags.command).values() for flag in flags_of(each))
        raise unknown("flag", stray.partition("=")[0], [flag for flag in known if flag[0] == "-"])
    if strays:
        parser.error(f"unrecognized arguments: {' '.join(strays)}")
    return vars(flags)
