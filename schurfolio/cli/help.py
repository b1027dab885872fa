"""A command's help shows the flags that most people need, and the others by topic on request."""

import shutil
import textwrap
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import Any

from schurfolio.cli.commands import COMMANDS
from schurfolio.cli.flags import add_flag, settings_of
from schurfolio.errors import unknown

EVERY_TOPIC = "all"


class ShowHelp(Action):
    """Prints the help of its parser's command, on any topic that follows the flag."""

    def __call__(self, parser: ArgumentParser, _: Namespace, topic: Any, flag: Any = None) -> None:
        print(help_text(parser.prog.split()[-1], topic), end="")
        parser.exit()


def help_text(name: str, topic: str | None = None) -> str:
    """Return a command's help: its common flags, or those of one `topic`, or all of them."""
    command, settings = COMMANDS[name], settings_of(name)
    topics = [*dict.fromkeys(title for title, _ in settings.values())]
    if topic not in (None, EVERY_TOPIC, *topics):
        raise unknown("topic", topic, [*topics, EVERY_TOPIC])
    if is_brief := topic is None and bool(command.common):
        shown = [("common flags", settings[each][1]) for each in command.common]
    else:
        shown = [each for each in settings.values() if topic in (None, EVERY_TOPIC, each[0])]
    paragraphs = [f"example:\n  schurfolio {name} {command.example}"] * bool(command.example)
    if "sources" in settings:
        paragraphs.append(
            _wrapped("A source that ends in .toml is a study file, which holds flags.")
        )
    if is_brief:
        more = f"The rest are by topic: {', '.join(topics)}, or {EVERY_TOPIC}."
        paragraphs.append(f"{_wrapped(more)}\n  schurfolio {name} --help {topics[1]}")
    parser = ArgumentParser(
        f"schurfolio {name}", usage_of(name), _wrapped(command.purpose), "\n\n".join(paragraphs),
        formatter_class=RawDescriptionHelpFormatter, add_help=False,
    )  # fmt: skip
    groups = {title: parser.add_argument_group(title) for title in dict(shown)}
    for title, setting in shown:
        add_flag(groups[title], setting)
    return parser.format_help()


def usage_of(name: str) -> str | None:
    """Return a short usage line for a command that reads prices, and so has many flags."""
    return "%(prog)s [SOURCE ...] [options]" if "sources" in settings_of(name) else None


def _wrapped(text: str) -> str:
    return textwrap.fill(text, shutil.get_terminal_size().columns - 2)
