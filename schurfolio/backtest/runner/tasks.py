"""A run is split into independent tasks, whose outputs are then put back together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schurfolio.analysis.record import Strategy
from schurfolio.backtest.decided import Decisions
from schurfolio.backtest.decisions import PolicyRun, decide
from schurfolio.backtest.diagnostics import Estimates, Notes
from schurfolio.backtest.feeds import fits_from_scratch
from schurfolio.backtest.policy import Policy
from schurfolio.backtest.study import Study
from schurfolio.backtest.sweep import BOOKS, DECISIONS, Sweep, Variant
from schurfolio.estimators import Estimator, StreamingEstimator
from schurfolio.estimators.registry import is_ours
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies import Allocator

_SPANS = 24  # independent of `jobs`, so that checkpoints stay valid when that changes
_MIX = (("assets", "mix"),)  # marks the group of estimates that cover only the assets of a mix
Output = tuple[list[Decisions], list[Notes]]
Studies = Mapping[Variant, Study]


@dataclass(frozen=True)
class Task:
    """Runs one estimator, and every policy that can share its estimates, on some decision rows."""

    label: str
    estimator: Estimator
    group: Variant  # the varied settings that the estimates depend on
    policies: list[tuple[Variant, Allocator]]
    rows: Indices

    def is_ours(self, studies: Studies) -> bool:
        """Return whether the task runs only schurfolio's own code."""
        policies = (Policy.of(studies[variant], allocator) for variant, allocator in self.policies)
        return is_ours(self.estimator) and not any(policy.runs_user_code for policy in policies)

    def run(self, studies: Studies, tick: Callable[[], None]) -> Output:
        """Return each policy's decisions and the diagnostics. `tick` is called after each row."""
        policies = (Policy.of(studies[variant], allocator) for variant, allocator in self.policies)
        runs = [PolicyRun(policy, self.rows) for policy in policies]
        notes = decide(self.estimator, runs, self.rows, tick)
        return [run.finish() for run in runs], notes


class Plan:
    """Works out which estimates and decisions a sweep needs, so that none is computed twice."""

    def __init__(
        self, sweep: Sweep, estimators: Mapping[str, Estimator], allocators: Mapping[str, Allocator]
    ) -> None:
        self._estimators = estimators
        self.studies = {variant: sweep.study(variant) for variant in sweep.variants}
        self._policies: dict[Variant, list[tuple[Variant, Allocator]]] = {}
        self._places: dict[Variant, tuple[Variant, int]] = {}  # by allocator and variant
        planned: dict[tuple[str, Variant], int] = {}
        for label, allocator in allocators.items():
            for variant, study in self.studies.items():
                policy, group = Policy.of(study, allocator), sweep.part(variant, BOOKS | DECISIONS)
                group += _MIX * policy.study.is_mix
                key = label, sweep.part(variant, () if policy.reads_bookkeeping else BOOKS)
                if key not in planned:
                    policy.check()
                    planned[key] = len(policies := self._policies.setdefault(group, []))
                    policies.append((variant, allocator))
                self._places[(label, *variant)] = group, planned[key]

    def tasks(self, split: bool) -> list[Task]:
        """Return the tasks, with the long ones that cover all dates first.

        With `split`, the dates are divided among several tasks, unless each depends on the one
        before.
        """
        long, short = [], []
        for group, policies in self._policies.items():
            rows = self._study_of(group).rows
            in_order = any(
                allocator.learns or Policy.of(self.studies[variant], allocator).reads_book
                for variant, allocator in policies
            )
            for label, estimator in self._estimators.items():
                if not split or in_order or isinstance(estimator, StreamingEstimator):
                    long.append(Task(label, estimator, group, policies, rows))
                else:
                    starts = [at for at in range(1, len(rows)) if fits_from_scratch(at)]
                    spans = np.split(rows, starts[:: 1 + len(starts) // _SPANS])
                    short += [Task(label, estimator, group, policies, span) for span in spans]
        return long + short

    def gather(
        self, tasks: Sequence[Task], outputs: Sequence[Output]
    ) -> tuple[dict[Strategy, Decisions], dict[str, Estimates]]:
        """Return each strategy's decisions, and each estimator's diagnostics in each group."""
        parts: dict[tuple[str, Variant], list[Output]] = {
            (label, group): [] for label in self._estimators for group in self._policies
        }
        for task, output in zip(tasks, outputs, strict=True):
            parts[task.label, task.group].append(output)
        joined, estimates = {}, {}
        for (label, group), pieces in parts.items():
            spans = zip(*(decided for decided, _ in pieces), strict=True)
            joined[label, group] = [*map(Decisions.joined, spans)]
            varied = tuple(pair for pair in group if pair not in _MIX)
            name = " | ".join([label, *(f"{setting}={value}" for setting, value in varied)])
            notes = [note for _, span_notes in pieces for note in span_notes]
            if varied == group or varied not in self._policies:  # a mix's are shown only if alone
                estimates[name] = Estimates(self._study_of(group), notes)
        decided = {
            (label, *rest): joined[label, group][place]
            for label in self._estimators
            for rest, (group, place) in self._places.items()
        }
        return decided, estimates

    def _study_of(self, group: Variant) -> Study:
        variant, allocator = self._policies[group][0]
        return Policy.of(self.studies[variant], allocator).study
