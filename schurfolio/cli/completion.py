"""`schurfolio completion`."""

from typing import Any

import shtab

from schurfolio.cli.arguments import build_parser, flags_of, form_of
from schurfolio.config.declared import Setting
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS

_NAMES = {"-e": [*ESTIMATORS.classes], "-a": [*ALLOCATORS.classes]}


def main(options: dict[str, Any]) -> None:
    print(shtab.complete(build_parser(_offer), options["shell"]))


def _offer(action: Any, setting: Setting) -> None:
    """Say what may follow a flag. This parser reads nothing, so its choices refuse nothing."""
    form = form_of(setting)
    if words := setting.choices or _NAMES.get(flags_of(setting)[0]):
        action.choices = words
    elif form == "DIR":
        action.complete = shtab.DIRECTORY
    elif form == "SOURCE" or "FILE" in form:
        action.complete = shtab.FILE
