"""Notes tell the user about settings that did not have the effect one would expect."""

from collections.abc import Iterator, Mapping, Sequence

from schurfolio.backtest.decided import Delay
from schurfolio.backtest.model.checks import models_among
from schurfolio.backtest.study import Study
from schurfolio.config.settings import Settings
from schurfolio.data.dated.table import Dated
from schurfolio.data.quality.calendar import show
from schurfolio.errors import listing
from schurfolio.estimators import Estimator, WindowEstimator
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies.constraints.context import RunSummary

_ROUNDING = 1e-6  # the tolerance on a sum of weights


def idle_settings(
    study: Study, estimators: Mapping[str, Estimator], summary: RunSummary, rows: Indices
) -> list[str]:
    """Return a sentence on each setting that had no effect, and on gaps in the user's tables.

    The tables are checked on the decision `rows`.
    """
    settings, window, notes = study.settings, study.settings.window, []
    unaffected = [
        label
        for label, estimator in estimators.items()
        if not isinstance(estimator, WindowEstimator)
        or estimator.span(window) == estimator.span(window + 1)
    ]
    if unaffected and window != Settings.window:
        notes.append(
            f"`window={window}` has no effect on the rows read by {listing(unaffected)}; it only "
            "sets the first date and which assets have enough history. To set an estimator's own "
            "memory, use its spec, as in adaptive:window=504."
        )
    summary = summary._replace(
        uses_groups=summary.uses_groups or bool(settings.views or settings.risk_budgets)
    )
    return [
        *notes,
        *_idle_costs(settings, summary),
        *(_on_account(study, summary) if summary.is_backtest else ()),
        *(note for constraint in study.regions.constraints for note in constraint.notes(summary)),
        *study.inputs.notes(rows, study.universe),
        *_stale_tables(study, study.tables, rows),
        *_model_gaps(study, estimators, rows),
    ]


def on_delays(delays: Sequence[Delay], study: Study, rows: Indices) -> Iterator[str]:
    """Yield a sentence on the forced trades of the decision `rows` that had to be spread out."""
    if not delays:
        return
    assets: dict[str, dict[object, None]] = {}
    for _, column, limit in delays:
        named = assets.setdefault(delay_words(limit), {})
        named |= {} if column is None else {study.market.assets[column]: None}
    waiting = (f"{what} ({listing(names)})" if names else what for what, names in assets.items())
    dates = f" On {len({delay.row for delay in delays})} of {len(rows)} dates" * (len(rows) > 1)
    yield (
        f"Forced trades are too large for `max_trade_volume`, and are spread over the rebalances "
        f"that follow:{dates.lower() or ' today'}, that delays {listing(waiting)}."
    )


def delay_words(limit: str | None) -> str:
    """Return what a delay puts off, given the name of its `limit`."""
    if limit is None:
        return "selling what may no longer be held"
    return f"meeting {limit}" if limit else "investing in full"


def _model_gaps(study: Study, estimators: Mapping[str, Estimator], rows: Indices) -> Iterator[str]:
    """Yield a sentence on each factor model that begins late, or is stale on some `rows`."""
    for model in models_among(estimators):
        if early := int((rows < model.first_row).sum()):
            yield (
                f"The tables of {model.name} are not known until "
                f"{show(study.market.dates[model.first_row])}: {early} of {len(rows)} dates have "
                "no answer. To compare it fairly, begin the prices one window before that."
            )
        yield from _stale_tables(study, model.tables, rows)


def _idle_costs(settings: Settings, summary: RunSummary) -> Iterator[str]:
    """Yield a sentence on each cost setting with no effect, and on borrowing at the cash rate."""
    targets = summary.targets.values()
    if settings.has_borrowing_costs and not any((weights < 0).any() for weights in targets):
        yield f"`borrow_rate{'s' * (not settings.borrow_rate)}` has no effect without shorts."
    if settings.rate_unit and not settings.rate_tables and isinstance(settings.borrow_rates, dict):
        yield "`rate_unit` has no effect on a rate that is one number, which is a fraction."
    is_free = settings.financing_rate is None and not settings.rate_tables
    if is_free and any((weights.sum(axis=1) > 1 + _ROUNDING).any() for weights in targets):
        yield f"Cash is borrowed at {settings.cash_rate:.1%} a year. Pass `financing_rate`."


def _on_account(study: Study, summary: RunSummary) -> Iterator[str]:
    """Yield a sentence on a late mix, on flows outside the run, and on idle settings of orders."""
    settings = study.settings
    yield from filter(None, [study.mix and study.mix.delay(settings.window), study.funding.note])
    if study.mix and not summary.holds_mix:
        yield "`mix` is held only by the allocator fixed."
    for name in ("lot_size", "min_order"):
        if getattr(settings, name) and not settings.whole_shares:
            yield f"`{name}` has no effect on a backtest without `whole_shares`."


def _stale_tables(study: Study, tables: list[Dated], rows: Indices) -> Iterator[str]:
    """Yield a sentence on each of the user's tables that is stale on some of the `rows`."""
    for table in tables:
        if len(stale := rows[table.is_stale[rows]]):
            missing = table in study.inputs.signals.values() and not study.inputs.allows_stale
            yield (
                f"The {table.what} is stale on {len(stale)} of {len(rows)} dates, first after its "
                f"row of {show(table.last_date(stale[0]))}: "
                f"{'it counts as missing there' if missing else 'its last row stands'}."
            )
