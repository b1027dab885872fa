"""`schurfolio completion` prints a script with which a shell completes commands and flags."""

from typing import Any

import shtab

from schurfolio.cli.arguments import build_parser
from schurfolio.cli.flags import flags_of, form_of
from schurfolio.config.declared import Setting
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS

_SPEC_NAMES = {"-e": [*ESTIMATORS.classes], "-a": [*ALLOCATORS.classes]}


def main(options: dict[str, Any]) -> None:
    print(shtab.complete(build_parser(_add_completions), options["shell"]))


def _add_completions(action: Any, setting: Setting) -> None:
    """Tell shtab which words, files or folders may follow a flag.

    This parser never parses a command, so setting `choices` does not refuse other values.
    """
    form = form_of(setting)
    if words := setting.choices or _SPEC_NAMES.get(flags_of(setting)[0]):
        action.choices = words
    elif form == "DIR":
        action.complete = shtab.DIRECTORY
    elif form == "SOURCE" or "FILE" in form:
        action.complete = shtab.FILE
