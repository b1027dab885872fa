"""A run as independent tasks, and their outputs put back together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schurfolio.analysis.record import Strategy
from schurfolio.arrays import Indices
from schurfolio.backtest.decisions import Decisions, decide, needs_book
from schurfolio.backtest.diagnostics import Notes
from schurfolio.backtest.study import Study
from schurfolio.estimators import Estimator, StreamingEstimator
from schurfolio.strategies import Allocator

_SPANS = 24  # fixed, so that a run can resume with other `jobs`
Output = tuple[list[Decisions], list[Notes]]


@dataclass(frozen=True)
class Task:
    """One estimator and all the allocators, on some decision rows."""

    label: str
    estimator: Estimator
    allocators: list[Allocator]
    rows: Indices

    def run(self, study: Study, tick: Callable[[], None]) -> Output:
        return decide(study, self.estimator, self.allocators, self.rows, tick)


def plan(
    study: Study, estimators: Mapping[str, Estimator], allocators: Sequence[Allocator], split: bool
) -> list[Task]:
    """Dates are split, unless each depends on the last. Those long tasks come first."""
    in_order = any(each.learns or needs_book(study, each) for each in allocators)
    tasks = []
    for label, estimator in estimators.items():
        whole = not split or in_order or isinstance(estimator, StreamingEstimator)
        spans = np.array_split(study.rows, 1 if whole else min(_SPANS, len(study.rows)))
        tasks += [Task(label, estimator, [*allocators], span) for span in spans]
    return sorted(tasks, key=lambda task: len(task.rows) < len(study.rows))


def gather(
    tasks: Sequence[Task], outputs: Sequence[Output], strategies: Sequence[Strategy]
) -> tuple[dict[Strategy, Decisions], dict[str, list[Notes]]]:
    parts: dict[Strategy, list[Decisions]] = {strategy: [] for strategy in strategies}
    notes: dict[str, list[Notes]] = {estimator: [] for estimator, _ in strategies}
    allocators = dict.fromkeys(allocator for _, allocator in strategies)
    for task, (decided, its_notes) in zip(tasks, outputs, strict=True):
        notes[task.label] += its_notes
        for allocator, decisions in zip(allocators, decided, strict=True):
            parts[task.label, allocator].append(decisions)
    return {strategy: Decisions.joined(pieces) for strategy, pieces in parts.items()}, notes
