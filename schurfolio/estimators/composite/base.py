"""The bases of the estimators that are built around others."""

import copy
from dataclasses import dataclass
from typing import Any

from schurfolio.errors import InputError
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.foreign import ForeignEstimator
from schurfolio.estimators.registry import ESTIMATORS, is_ours
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class Composite(WindowEstimator):
    """An estimator made of others, which `_given` names by specs or as objects."""

    def _given(self) -> Any:
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self._given()
        self._parts: dict[str, Estimator] = ESTIMATORS.resolve(
            given.split("+") if isinstance(given, str) else given
        )
        if any(part.reads_bars for part in self._parts.values()):
            raise InputError("intraday cannot be a part of another estimator. Name it by itself.")

    @property
    def is_plain(self) -> bool:
        return all(map(is_ours, self._parts.values()))

    def span(self, default: int) -> int:
        windowed = (part for part in self._parts.values() if isinstance(part, WindowEstimator))
        return self.window or max((part.span(default) for part in windowed), default=default)

    def _delegate(self, label: str, returns: Matrix) -> Matrix:
        """One part's covariance, whose calibration becomes this estimator's."""
        fitted = self._fitted(self._parts[label], returns)
        self.optimism_ = fitted.optimism_
        self.active_scale_, self.trends_ = fitted.active_scale_, fitted.trends_
        return fitted.covariance_

    def _fitted(self, part: Estimator, returns: Matrix) -> Estimator:
        """A fitted copy, since the part may be shared with other threads or with its owner."""
        if isinstance(part, StreamingEstimator):
            stream = copy.deepcopy(part)
            stream.start(returns, self.feature_names_in_)
            return stream
        assert isinstance(part, WindowEstimator)
        rows = returns[-part.span(len(returns)) :]
        return copy.copy(part).fit_complete(rows, self.feature_names_in_)


@dataclass(eq=False)
class Wrapper(Composite):
    """An estimator that goes around one other.

    Parameters
    ----------
    inner
        A spec, or any estimator. Its settings are nested under its name, as in `inner__window`.
    """

    inner: Any = "nls"

    def _given(self) -> Any:
        return {"inner": self.inner}

    def _nested_object(self, name: str) -> Any:
        if name == "inner" and isinstance(self.inner, str):
            built = self._parts["inner"]
            return built.wrapped if isinstance(built, ForeignEstimator) else built
        return super()._nested_object(name)
