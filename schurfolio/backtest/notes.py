"""Settings that did not do what a user would take them to have done."""

from collections.abc import Mapping

from schurfolio.arrays import Indices
from schurfolio.backtest.study import Study
from schurfolio.errors import listing
from schurfolio.estimators import Estimator, WindowEstimator
from schurfolio.settings.study import Settings
from schurfolio.strategies.optimisation.terms.base import History


def idle_settings(
    study: Study, estimators: Mapping[str, Estimator], history: History, rows: Indices
) -> list[str]:
    """A sentence for each, and for whatever the user's tables lacked on the decision `rows`."""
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
        *settings.cost_notes(history),
        *settings.constraints.notes(history),
        *study.inputs.notes(rows, study.universe),
    ]
