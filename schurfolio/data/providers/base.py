"""The interface of a provider of bars, its errors, and retries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

import pandas as pd
import tenacity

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
    """A failure that a repeat will not cure."""


@dataclass(frozen=True)
class Page:
    """Finished bars (columns close and traded), and all that there are from `since` to `until`."""

    bars: pd.DataFrame
    since: pd.Timestamp
    until: pd.Timestamp  # not included
    currency: str | None
    market: str | None
    last_action: pd.Timestamp | None = None  # a dividend or split, which restates earlier closes


class Provider(Protocol):
    name: str
    interval: str
    workers: int
    lateness: pd.Timedelta  # for which a day without bars may yet get some

    def span(
        self, start: pd.Timestamp | None, end: pd.Timestamp | None
    ) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The span of time that the cache must cover to serve a request."""

    def pages(self, symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> Iterator[Page]: ...


def with_retries(request: Callable[[], _Reply]) -> _Reply:
    """Repeat a failed `request` after 1, 2 and 4 seconds; if it is rate limited, 1, 8 and 64."""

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
    """A library's error on one line; some carry a whole web page."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
