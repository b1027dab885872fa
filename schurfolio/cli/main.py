"""The `schurfolio` command."""

import io
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module

from schurfolio.cli.arguments import build_parsers
from schurfolio.cli.messages import for_terminal
from schurfolio.cli.study_file import with_study_file
from schurfolio.errors import InputError, SchurfolioError


class _TerminalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_terminal(super().format(record))


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 on success, 2 on bad input, and 1 if good input led to no answer."""
    parser, commands = build_parsers()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    notices = logging.StreamHandler(sys.stderr)
    notices.setFormatter(_TerminalFormatter())
    logger = logging.getLogger("schurfolio")
    logger.addHandler(notices)
    try:
        options = vars(parser.parse_args(arguments))
        command = options.pop("command")
        options = with_study_file(options, command, commands)
        if command == "run":
            options["command"] = shlex.join(["schurfolio", *(arguments or sys.argv[1:])])
        # A command is imported only once it is chosen, so that --help answers at once.
        import_module(f"schurfolio.cli.{command}").main(options)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SchurfolioError, OSError) as error:
        print(for_terminal(f"schurfolio: {error}"), file=sys.stderr)
        return 2 if isinstance(error, InputError | OSError) else 1
    except MemoryError:
        print("schurfolio: out of memory. Use fewer assets, rows or jobs.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("schurfolio: interrupted.", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(notices)
    return 0
