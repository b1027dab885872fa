"""Every provider of bars shares this interface, these errors and this way of retrying."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

import pandas as pd

from schurfolio.errors import InputError, ProviderError

BEGINNING = pd.Timestamp("1900-01-01")
_ATTEMPTS = 4
_Reply = TypeVar("_Reply")


class NotServedError(InputError):
    """The provider says that it has no such symbol."""


class BlockedError(ProviderError):
    """The provider refuses this address, so no retry and no other symbol will do better."""


class RateLimitError(ProviderError):
    """The provider asks for fewer requests. Its block may last a minute."""


class RefusedError(ProviderError):
    """The provider refused the request, and repeating it will not help."""


@dataclass(frozen=True)
class Page:
    """A page holds all of a symbol's finished bars from `since` to `until`.

    The columns of `bars` are close and traded.
    """

    bars: pd.DataFrame
    since: pd.Timestamp
    until: pd.Timestamp  # not included
    currency: str | None
    market: str | None
    last_action: pd.Timestamp | None = None  # the latest dividend or split, which restates closes


class Provider(Protocol):
    """A provider downloads bars of one `interval`, for up to `workers` symbols at once."""

    name: str
    interval: str
    workers: int
    lateness: pd.Timedelta  # how long after a day its bars may still be published

    def span(
        self, start: pd.Timestamp | None, end: pd.Timestamp | None
    ) -> tuple[pd.Timestamp, pd.Timestamp]:
        """Return the span of time that the cache must cover to serve a request."""

    def pages(self, symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> Iterator[Page]:
        """Yield a symbol's finished bars from `since` to at least `until`, oldest first."""


def with_retries(request: Callable[[], _Reply]) -> _Reply:
    """Call `request`, and repeat it up to three times while it fails with a passing fault.

    The pauses are 1, 2 and 4 seconds, or 1, 8 and 64 if the provider asks for fewer requests.
    """
    import tenacity  # it brings in asyncio, and most commands download nothing

    def pause(state: tenacity.RetryCallState) -> float:
        limited = state.outcome and isinstance(state.outcome.exception(), RateLimitError)
        return tenacity.wait_exponential(exp_base=8 if limited else 2)(state)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: type(e) in (ProviderError, RateLimitError)),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=pause,
        reraise=True,
    )(request)


def brief(error: Exception) -> str:
    """Return a library's error as one short line, since some carry a whole web page."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
