"""From the past to target weights: the code that every decision goes through."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Indices, Matrix
from schurfolio.backtest.feeds import open_feed
from schurfolio.backtest.market import Market
from schurfolio.backtest.settings import Settings
from schurfolio.backtest.universe import Universe
from schurfolio.errors import NoAnswerError, SchurfolioError
from schurfolio.estimators import ESTIMATORS, Estimator
from schurfolio.strategies import ALLOCATORS, Allocator, RiskModel


@dataclass
class Decisions:
    """One strategy's targets on some dates, and the reason for each date that has none."""

    targets: Matrix  # dates x assets, NaN on a date without an answer
    failures: dict[int, str]  # by row of the market


def decide(
    market: Market,
    universe: Universe,
    settings: Settings,
    estimator: Estimator,
    allocators: Sequence[Allocator],
    rows: Indices,
    tick: Callable[[], None],
) -> list[Decisions]:
    """Every allocator's decisions on `rows`, from one estimate per row. Calls `tick` after each."""
    feed = open_feed(estimator, market, universe, settings.window)
    allocators = [copy.deepcopy(allocator) for allocator in allocators]
    made = [Decisions(np.zeros((len(rows), len(market.assets))), {}) for _ in allocators]

    def fail(decisions: Decisions, date: int, error: Exception, ours: bool) -> None:
        if ours and not isinstance(error, NoAnswerError):
            raise error  # a bad setting or a bug, not a hard date
        named = "" if isinstance(error, SchurfolioError) else f"{type(error).__name__}: "
        decisions.failures[int(rows[date])] = f"{named}{error}"
        decisions.targets[date] = np.nan

    ours = ESTIMATORS.owns(estimator)
    for date, row in enumerate(rows.tolist()):
        columns = universe.eligible(row)
        try:
            if not len(columns):
                raise NoAnswerError("No asset is eligible.")
            region = settings.constraints.region(len(columns))
            model = RiskModel if ours else RiskModel.checked
            risk = model(feed.covariance(row, columns), market.assets[columns])
        except Exception as error:
            for decisions in made:
                fail(decisions, date, error, ours)
        else:
            for allocator, decisions in zip(allocators, made, strict=True):
                warm = date > 0 and int(rows[date - 1]) not in decisions.failures
                previous = decisions.targets[date - 1][columns] if warm else None
                try:
                    decisions.targets[date][columns] = allocator.decide(risk, region, previous)
                except Exception as error:
                    fail(decisions, date, error, ALLOCATORS.owns(allocator))
        tick()
    return made
