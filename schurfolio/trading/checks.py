"""These checks refuse unsafe orders, and write the notes that go with the others."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting.orders import OrderPlanner
from schurfolio.backtest.market.universe import BARRED, BENCHMARK, ELIGIBLE, EXCLUSIONS
from schurfolio.backtest.ordering import DUST
from schurfolio.data.readers.balances import is_cash
from schurfolio.errors import InfeasibleError, listing
from schurfolio.numerics.arrays import Vector
from schurfolio.trading.holdings import Position
from schurfolio.trading.targets import Targets

# The shares of the book off target above which the orders get a note, and are refused.
_GAP_TO_NOTE, _GAP_TO_REFUSE = 0.05, 0.2
_NEGLIGIBLE_POSITION = 1e-3  # a position below this share of the book does not count as held
_RECENT = 63  # the rows over which an asset's usual move is measured


def doubt_about_prices(targets: Targets, position: Position) -> str | None:
    """Describe the probably wrong last prices that the orders rely on, or return None.

    The orders rely on the price of every asset that is held or wanted. They also rely on that of an
    eligible asset which was calmer than the wanted ones, since its jump may be the only reason that
    it is not wanted.
    """
    market = targets.study.market
    if not market.doubtful:
        return None
    weights = targets.weights.to_numpy(float)
    moves = pd.DataFrame(np.abs(market.seen_returns[-_RECENT:])).median().fillna(np.inf).to_numpy()
    wanted = np.abs(weights) > DUST
    usual = np.average(moves[wanted], weights=np.abs(weights[wanted])) if wanted.any() else 0.0
    eligible = targets.weights.index.isin(targets.snapshot.assets)
    matters = (position.portfolio.units != 0) | wanted | (eligible & (moves < usual))
    matters &= position.unconfirmed == 0
    jumps = [jump for jump in market.doubtful if matters[jump.column]]
    if not jumps:
        return None
    names = market.assets[[jump.column for jump in jumps]].tolist()
    return (
        f"a last price is probably wrong: {'; '.join(map(market.describe, jumps))}. Correct it, or "
        f"if it is right, pass `confirm_prices={names!r}`. To be out of it at any price, pass "
        "`exclude`."
    )


def check_distance_from_targets(
    filled: OrderPlanner, weights: Vector, targets: Targets, position: Position
) -> list[str]:
    """Refuse orders that leave the `filled` account far from the `weights` that they aimed at.

    Return a note if the gap is smaller but still worth knowing of, and otherwise an empty list.
    """
    assets = targets.weights.index
    gaps = filled.portfolio.weights - weights
    # Each misplaced dollar is missing from one place and is in another, which may be cash.
    away = (np.abs(gaps).sum() + abs(gaps.sum())) / 2 / max(np.abs(weights).sum(), 1)
    away *= filled.portfolio.value / (filled.portfolio.value + targets.instructions.leave_cash)
    if away <= _GAP_TO_NOTE:
        return []
    if np.abs(gaps[~position.priced]).sum() > away / 2:
        stuck = assets[~position.priced & (np.abs(gaps) > DUST)]
        cause = f"There is no price today for {listing(stuck)}. Refresh the prices, or pass `hold`."
    else:
        cause = _explain_coarse_lots(filled, weights * filled.portfolio.value, assets)
    if away > _GAP_TO_REFUSE:
        raise InfeasibleError(
            f"No orders, since {away:.0%} of the account would be away from its targets. {cause}"
        )
    return [f"{away:.0%} of the account stays away from its targets. {cause}"]


def on_forced_sales(
    start: OrderPlanner, quantities: Vector, weights: Vector, assets: pd.Index
) -> list[str]:
    """Return a note if a cap forces a sale that ends further from its target than it began."""
    before, after = start.portfolio.weights, start.after(quantities).portfolio.weights
    is_over_cap = (before > start.caps.long) | (-before > start.caps.short)
    is_further = np.abs(after - weights) - np.abs(before - weights) > _NEGLIGIBLE_POSITION
    if not (names := assets[is_over_cap & is_further & (quantities != 0)].tolist()):
        return []
    return [
        f"A cap forces a sale well past the target, in {listing(names)}: no smaller order is "
        "allowed. A lower `min_order` or `lot_size` would end nearer."
    ]


def on_drift(drift: float, quantities: Vector) -> str:
    """Return the note for orders whose rebalance was held back by a `drift`."""
    cause = f"Every weight is within `drift={drift:g}` of its target"
    cause = "The account is never rebalanced" if drift == np.inf else cause
    effect = "only cash is invested or raised" if quantities.any() else "nothing is traded"
    return f"{cause}, so {effect}."


def _explain_coarse_lots(filled: OrderPlanner, wanted: Vector, assets: pd.Index) -> str:
    """Explain which lot size or minimum keeps the orders from the `wanted` values, and the fix."""
    lots = np.maximum(filled.sizes.step, filled.sizes.least) * filled.portfolio.prices
    missed = np.minimum(
        np.abs(wanted - filled.portfolio.units * filled.portfolio.prices), filled.least_orders()
    )
    worst = np.argsort(-missed, kind="stable")[:3]
    fewer = "hold fewer assets, with `max_holdings` or `exclude`"
    if (least := max(filled.sizes.least_value, filled.costs.fee)) > lots[worst[0]]:
        name = "fee" if least == filled.costs.fee else "min_order"
        return f"Its trades are too small for `{name}={least:g}`. Lower that, or {fewer}."
    examples = listing(
        f"{assets[at]} ({lots[at]:,.2f}, for a target of {wanted[at]:,.2f})"
        for at in worst[missed[worst] > missed.max() / 10]
    )
    return (
        f"One lot is too large for {examples}. If fractions can be traded, pass `lot_size`; or "
        f"{fewer}."
    )


def notes(
    targets: Targets, position: Position, quantities: Vector, unpriced: list[Any]
) -> Iterator[str]:
    """Yield a sentence on each kind of holding that is left alone, or is traded unexpectedly."""
    study, assets = targets.study, targets.weights.index
    for names, fate in (
        (position.outside, "Held outside the universe, and left alone"),
        (unpriced, "Without a price that day, and left alone"),
        (position.delisted, "Delisted, and so neither traded nor counted in the account's value"),
    ):
        if names:
            yield f"{fate}: {listing(names, 99)}"
    if any(map(is_cash, position.outside)):
        yield "Cash among the holdings is not counted. Give it as `cash`."
    if doubted := assets[(position.unconfirmed != 0) & (quantities != 0)].tolist():
        yield (
            f"{listing(doubted)} is closed as you asked, though its price is in doubt. Nothing is "
            f"bought with the proceeds until they arrive, or you pass `confirm_prices={doubted!r}`."
        )
    ends_held = (
        np.abs(position.portfolio.units + quantities) * position.portfolio.prices
        > _NEGLIGIBLE_POSITION * position.portfolio.value
    )
    reopened = assets[ends_held & (quantities != 0) & (targets.weights == 0)].tolist()
    if reopened and study.settings.constraints.no_trade_band and not position.unconfirmed.any():
        yield (
            f"{listing(reopened)} is held though its target is 0: once the book is rounded, the "
            "band calls for it, and the next run would otherwise buy it."
        )
    status = study.universe.status(len(study.market.dates) - 1)
    sold = position.portfolio.units * quantities < 0
    reasons = {
        f"is left out ({reason})": status == code
        for code, reason in EXCLUSIONS.items()
        if code != BARRED
    } | {
        "is the benchmark, which is never held": status == BENCHMARK,
        "is over its target: `keep` only lets an asset be held": (status == ELIGIBLE)
        & assets.isin(study.settings.keep),
    }
    for reason, mask in reasons.items():
        if names := assets[sold & mask].tolist():
            subject = "it" if len(names) == 1 else "each"
            yield (
                f"Selling {listing(names)}, since {subject} {reason}. To leave a position as it "
                f"is, pass `hold={names[:1]!r}`."
            )
