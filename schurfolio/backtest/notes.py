"""Settings that did not do what a user would take them to have done."""

from collections.abc import Mapping

from schurfolio.errors import listing
from schurfolio.estimators import Estimator, WindowEstimator
from schurfolio.settings.study import Settings
from schurfolio.strategies.optimisation.terms.base import History


def idle_settings(
    settings: Settings, estimators: Mapping[str, Estimator], history: History
) -> list[str]:
    """A sentence for each."""
    window, notes = settings.window, []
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
    if settings.borrow_rate and not any((each < 0).any() for each in history.targets.values()):
        notes.append("`borrow_rate` has no effect on a long-only book.")
    return [*notes, *settings.constraints.notes(history)]
