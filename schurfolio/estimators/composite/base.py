"""These base classes serve the estimators that are built from other estimators."""

import copy
from dataclasses import dataclass
from typing import Any

from schurfolio.errors import InputError
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.foreign import ForeignEstimator
from schurfolio.estimators.registry import ESTIMATORS, is_ours
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class Composite(WindowEstimator):
    """A composite estimator is made of other estimators, which are called its parts."""

    def _given_parts(self) -> Any:
        """Return the parts as specs or estimators, in a list, a mapping or a "+" string."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self._given_parts()
        self._parts: dict[str, Estimator] = ESTIMATORS.resolve(
            given.split("+") if isinstance(given, str) else given
        )
        if any(part.reads_bars for part in self._parts.values()):
            raise InputError("intraday cannot be a part of another estimator. Name it by itself.")

    @property
    def is_plain(self) -> bool:
        return all(map(is_ours, self._parts.values()))

    def is_factored(self, assets: int) -> bool:
        return all(part.is_factored(assets) for part in self._parts.values())

    def span(self, default: int) -> int:
        windowed = (part for part in self._parts.values() if isinstance(part, WindowEstimator))
        return self.window or max((part.span(default) for part in windowed), default=default)

    def _delegate(self, label: str, returns: Matrix) -> Covariance:
        """Fit one part, take over its calibration, and return its covariance."""
        fitted = self._fitted_copy(self._parts[label], returns)
        self.optimism_ = fitted.optimism_
        self.active_scale_, self.trends_ = fitted.active_scale_, fitted.trends_
        return fitted.estimate_

    def _fitted_copy(self, part: Estimator, returns: Matrix) -> Estimator:
        """Fit a copy of a part, since other threads or the caller may share the original."""
        if isinstance(part, StreamingEstimator):
            stream = copy.deepcopy(part)
            stream.start(returns, self.feature_names_in_)
            return stream
        assert isinstance(part, WindowEstimator)
        rows = returns[-part.span(len(returns)) :]
        return copy.copy(part).fit_complete(rows, self.feature_names_in_)


@dataclass(eq=False)
class Wrapper(Composite):
    """A wrapper adjusts the input or the output of one other estimator.

    Parameters
    ----------
    inner
        A spec, or any estimator. Its settings are nested under its name, as in `inner__window`.
    """

    inner: Any = "nls"

    def _given_parts(self) -> Any:
        return {"inner": self.inner}

    def _nested_object(self, name: str) -> Any:
        if name == "inner" and isinstance(self.inner, str):
            built = self._parts["inner"]
            return built.wrapped if isinstance(built, ForeignEstimator) else built
        return super()._nested_object(name)
