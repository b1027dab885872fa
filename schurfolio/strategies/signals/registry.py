"""This module lists the built-in signals, and reads the name of one signal or of a blend."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from schurfolio.errors import InputError, unknown
from schurfolio.strategies.signals import history
from schurfolio.strategies.signals.base import Signal
from schurfolio.strategies.signals.equilibrium import equilibrium

SIGNALS = {
    "mean": Signal(history.shrunk_mean, history.past_means),
    "momentum": Signal(history.momentum, history.past_momentum, is_score=True),
    "reversal": Signal(history.reversal, history.past_reversal, is_score=True),
    "equilibrium": Signal(equilibrium, per_aversion=True),
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def blend(text: str | None, given: Collection[str]) -> Mapping[str, float]:
    """Return the multiple of each signal in a `text` such as fast+0.5*slow.

    The names are those of the `given` signals or of the built-in ones. None stands for the only
    given signal, or for "mean" if none is given.
    """
    return _multiples(None if text is None else str(text), (*given,))


@lru_cache(256)  # as it is asked on every date
def _multiples(text: str | None, given: tuple[str, ...]) -> dict[str, float]:
    if text is None and len(given) > 1:
        first, second, *_ = sorted(given)
        raise InputError(
            f"Name one of the signals, as in mean-variance:signal={first}, or blend them, as in "
            f"signal={first}+{second}."
        )
    rest = next(iter(given), "mean") if text is None else text
    # A name may itself hold a + or a -, so the longest known one is tried first.
    known = sorted({*given, *SIGNALS}, key=len, reverse=True)
    if rest in known:
        return {rest: 1.0}
    names = "|".join(map(re.escape, known))
    term = rf"\s*([-+]?)\s*(?:({_NUMBER})\s*\*\s*)?({names}|[^-+]+?)\s*(?=[-+]|$)"
    multiples: dict[str, float] = {}
    while rest or not multiples:
        if not (found := re.match(term, rest)):
            raise InputError(f"Cannot read the signal {text!r}. Write a blend as fast+0.5*slow.")
        sign, multiple, name = found.groups()
        if name not in known:
            hint = " Write a blend as fast+0.5*slow." * ("*" in name)
            raise InputError(f"{unknown('signal', name, [*given, *SIGNALS])}{hint}")
        multiples[name] = multiples.get(name, 0.0) + float(sign + (multiple or "1"))
        rest = rest[found.end() :]
    return multiples
