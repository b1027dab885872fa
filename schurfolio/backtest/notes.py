"""Settings that did not do what a user would take them to have done."""

from collections.abc import Mapping

import numpy as np

from schurfolio.arrays import Matrix
from schurfolio.errors import listing
from schurfolio.estimators import Estimator, WindowEstimator
from schurfolio.settings import Settings

_DRIFT = 1.25  # times a turnover cap, which a lag alone can bring about
_NEAR = 0.999  # of a limit, from where it counts as reached


def idle_settings(
    settings: Settings, estimators: Mapping[str, Estimator], *targets: Matrix
) -> list[str]:
    """`targets` are each strategy's, by date and asset."""
    given, window, notes = settings.constraints, settings.window, []
    deaf = [
        label
        for label, each in estimators.items()
        if not isinstance(each, WindowEstimator) or each.span(window) == each.span(window + 1)
    ]
    if deaf and window != Settings.window:
        notes.append(
            f"window {window} has no effect on the rows read by {listing(deaf)}; it only sets the "
            "first date and which assets have enough history. To set an estimator's own memory, "
            "use its spec, as in adaptive:window=504."
        )
    if given.long_only:
        shorting = {"borrow_rate": settings.borrow_rate, "max_leverage": given.max_leverage}
        notes += [
            f"{name} has no effect on a long-only book." for name in shorting if shorting[name]
        ]
    if given.groups and not given.group_bounds and given.max_group_weight is None:
        notes.append("groups has no effect without max_group_weight or group_bounds.")
    if given.max_weight is not None:
        largest = max(np.fmax.reduce(each, None, initial=0) for each in targets)
        if 0 < largest < _NEAR * given.max_weight:
            notes.append(
                f"max_weight {given.max_weight:g} had no effect: no weight passed {largest:.3g}."
            )
    return notes


def idle_target(
    settings: Settings, targets: Mapping[str, Matrix], volatilities: Matrix
) -> list[str]:
    """`targets` are by strategy, and `volatilities` their yearly forecasts by date and strategy."""
    target = settings.constraints.target_volatility
    if target is None:
        return []
    invested = np.column_stack([each.sum(axis=1) for each in targets.values()])
    reached, full = np.sum(invested < _NEAR, axis=0), invested >= _NEAR
    idle = reached < full.sum(axis=0)
    if not idle.any():
        return []
    whose = listing(np.array([*targets])[idle], 3)
    return [
        f"target_volatility {target:g} had no effect"
        + (" on most dates" if reached[idle].any() else "")
        + (f" for {whose}" if whose else "")
        + f": fully invested, the forecast is {np.median(volatilities[full & idle]):.1%} a year. "
        "The target only ever adds cash, and nothing is borrowed."
    ]


def passed_cap(settings: Settings, turnover: Matrix) -> list[str]:
    """`turnover` is by date and strategy."""
    cap = settings.constraints.max_turnover
    passed = (turnover > _DRIFT * (cap or 0) + 1e-9).any(axis=1)
    if cap is None or not passed.any():
        return []
    return [
        f"Turnover was well over max_turnover {cap:g} on {passed.sum()} of {len(turnover)} dates, "
        f"at up to {np.nanmax(turnover):.2g}. Forced trades are outside the cap, and so is the "
        "drift of prices between a decision and its trade."
    ]
