"""The entry point of the `schurfolio` command, which turns errors into messages and exit codes."""

import gc
import io
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from schurfolio.cli.arguments import parse_flags
from schurfolio.cli.messages import for_terminal
from schurfolio.cli.process import claim
from schurfolio.cli.study_file import with_study_file
from schurfolio.cli.values import read_options
from schurfolio.errors import InputError, NotDueError, SchurfolioError


class _TerminalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_terminal(super().format(record))


def program() -> int:
    """Run `main` in a process that does nothing else, and so can be tuned for it."""
    claim()
    try:
        return main()
    finally:
        gc.freeze()  # spares the garbage collector a last pass over every object at exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code.

    The code is 0 on success, 1 if good input led to no answer, 2 on bad input, 3 if no decision was
    due, and 130 after an interrupt.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An asset's name may have characters that the terminal cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    notices = logging.StreamHandler(sys.stderr)
    notices.setFormatter(_TerminalFormatter())
    logger = logging.getLogger("schurfolio")
    logger.addHandler(notices)
    try:
        flags = parse_flags(arguments)
        command = flags.pop("command")
        flags = with_study_file(flags, command)
        options = read_options(flags, command)
        if "py:" in repr(flags):
            sys.path.append(str(Path.cwd()))  # so that py:rules.winners finds the user's rules.py
        if command in ("run", "weights", "risk", "signal"):
            options["command"] = shlex.join(["schurfolio", *(arguments or sys.argv[1:])])
        # A command is imported only once it is chosen, so that --help answers at once.
        with ExitStack() as stack:
            if options.pop("json", False):
                from schurfolio.cli.documents import reserved_stdout

                options["emit"] = stack.enter_context(reserved_stdout())
            import_module(f"schurfolio.cli.{command}").main(options)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SchurfolioError, OSError) as error:
        print(for_terminal(f"schurfolio: {error}"), file=sys.stderr)
        if isinstance(error, NotDueError):
            return 3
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
