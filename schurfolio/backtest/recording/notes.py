"""Notes tell the user about settings that did not have the effect one would expect."""

from collections.abc import Iterator, Mapping

from schurfolio.backtest.study import Study
from schurfolio.config.settings import Settings
from schurfolio.data.quality.calendar import show
from schurfolio.errors import listing
from schurfolio.estimators import Estimator, WindowEstimator
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies.constraints.context import RunSummary

_ROUNDING = 1e-6  # the tolerance on a sum of weights


def idle_settings(
    study: Study, estimators: Mapping[str, Estimator], history: RunSummary, rows: Indices
) -> list[str]:
    """Return a sentence on each setting that had no effect, and on gaps in the user's tables.

    The tables are checked on the decision `rows`.
    """
    settings, window, notes = study.settings, study.settings.window, []
    deaf = [
        label
        for label, each in estimators.items()
        if not isinstance(each, WindowEstimator) or each.span(window) == each.span(window + 1)
    ]
    if deaf and window != Settings.window:
        notes.append(
            f"`window={window}` has no effect on the rows read by {listing(deaf)}; it only sets "
            "the first date and which assets have enough history. To set an estimator's own "
            "memory, use its spec, as in adaptive:window=504."
        )
    history = history._replace(
        uses_groups=history.uses_groups or bool(settings.views or settings.risk_budgets)
    )
    return [
        *notes,
        *_idle_costs(settings, history),
        *(note for constraint in study.regions.constraints for note in constraint.notes(history)),
        *study.inputs.notes(rows, study.universe),
        *_old_tables(study, rows),
    ]


def _idle_costs(given: Settings, run: RunSummary) -> Iterator[str]:
    """Yield a sentence on each cost setting with no effect, and on borrowing at the cash rate."""
    targets = run.targets.values()
    if given.borrow_rate and not any((each < 0).any() for each in targets):
        yield "`borrow_rate` has no effect on a long-only book."
    if given.capital and not (
        given.impact or given.fee or given.custom_costs or run.runs_user_code
    ):
        yield "`capital` has no effect without `impact` or `fee`."
    if given.rate_unit and not given.rate_tables:
        yield "`rate_unit` has no effect on a rate that is one number, which is a fraction."
    is_free = given.financing_rate is None and not given.rate_tables
    if is_free and any((each.sum(axis=1) > 1 + _ROUNDING).any() for each in targets):
        yield f"Cash is borrowed at {given.cash_rate:.1%} a year. Pass `financing_rate`."


def _old_tables(study: Study, rows: Indices) -> Iterator[str]:
    """Yield a sentence on each of the user's tables that is stale on some of the `rows`."""
    for table in study.tables:
        if len(stale := rows[table.is_stale[rows]]):
            missing = table in study.inputs.signals.values() and not study.inputs.allows_stale
            yield (
                f"The {table.what} is stale on {len(stale)} of {len(rows)} dates, first after its "
                f"row of {show(table.last_date(stale[0]))}: "
                f"{'it counts as missing there' if missing else 'its last row stands'}."
            )
