"""These are the errors that schurfolio raises, and the helpers that check input and word them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

_MOST_CHOICES = 24  # that a message lists in full


class SchurfolioError(Exception):
    """This is the base of every error raised on purpose. Its message is meant for the user."""


class InputError(SchurfolioError, ValueError):
    """A file, spec or setting cannot be used."""


class SetupError(InputError):
    """A constraint cannot be used as the run is set up, so the run stops at once."""


class NoAnswerError(SchurfolioError, ValueError):
    """An estimator or allocator has no answer on these data. A backtest records it and goes on."""


class InfeasibleError(InputError, NoAnswerError):
    """No portfolio of these assets meets the constraints."""


class NotDueError(SchurfolioError):
    """No scheduled decision has come since the last orders were written."""


class ProviderError(SchurfolioError):
    """A download failed, through no fault of the input."""


def plain(text: str) -> str:
    """Escape the control characters in a text, so that a name cannot send codes to a terminal."""
    codes = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
    return re.sub(codes, lambda code: code[0].encode("unicode_escape").decode(), text)


def listing(names: Iterable[object], most: int = 6) -> str:
    """Join the first `most` names with commas, and add a count of the rest."""
    texts = [plain(str(name)) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a name that is not among `known`, suggesting the nearest that is."""
    by_lowercase = {str(option).casefold(): str(option) for option in known}
    wanted = str(name).casefold()
    nearest = get_close_matches(wanted, by_lowercase, n=1)
    if nearest:
        advice = f"Did you mean {by_lowercase[nearest[0]]!r}?"
    elif len(by_lowercase) > _MOST_CHOICES:
        similar = get_close_matches(wanted, by_lowercase, n=3, cutoff=0)
        advice = (
            f"The nearest of {len(by_lowercase):,} are {listing(map(by_lowercase.get, similar))}."
        )
    elif by_lowercase:
        advice = f"Choose from {listing(by_lowercase.values(), _MOST_CHOICES)}."
    else:
        advice = "There are none to choose from."
    return InputError(f"Unknown {what} {name!r}. {advice}")


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Raise an `InputError` unless the value is one of the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(what, value, choices)


def require_distinct(columns: Iterable[Hashable]) -> None:
    """Refuse a table's `columns` if some name comes more than once."""
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"More than one column for {listing(repeated)}.")


def as_mapping(what: str, given: Any) -> dict[Any, Any]:
    """Convert a mapping or a Series to a dict, and None to an empty one."""
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"{what} must be a mapping by name, not {given!r}.")
    return {} if given is None else dict(given.items())


def as_names(what: str, given: Any) -> tuple[Hashable, ...]:
    """Convert one name, several names or None to a tuple of names."""
    if isinstance(given, bool):
        raise InputError(f"{what} takes the names of assets, not {given!r}.")
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given.tolist() if hasattr(given, "tolist") else given)
    return () if given is None else (given,)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """Convert nothing, one object or a list of them to a tuple."""
    return tuple(given) if isinstance(given, list | tuple) else (given,) if given else ()


def require_integer(what: str, value: object, least: int) -> None:
    """Raise an `InputError` unless the value is a whole number of `least` or more."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}.")


def require_number(
    what: str, value: object, least: float = -math.inf, most: float = math.inf
) -> None:
    """Raise an `InputError` unless the value is a finite number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a number, not {value!r}.")
    if not least <= float(value) <= most:
        span = f"{least:g} or more" if most == math.inf else f"between {least:g} and {most:g}"
        raise InputError(f"{what} must be {span}, not {value}.")
