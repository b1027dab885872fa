"""The verdict says in plain words whether a signal is any good, and how to use it."""

from typing import Any

import pandas as pd

from schurfolio.analysis.statistics.significance import LEVEL
from schurfolio.backtest.vetting.evidence import Evidence
from schurfolio.backtest.vetting.forms import in_rows


def telling_horizon(evidence: Evidence) -> int | None:
    """Return the horizon to judge a signal by, or None if it is significant at none.

    The level is divided among the horizons, since any of them could be picked. Of those that pass
    with a usable positive IC, it is the one whose spread earns the most after costs. Without any,
    it is the most significant.
    """
    ic = evidence.ic
    passed = ic[ic["p"] * ic["p"].count() < LEVEL]
    if passed.empty:
        return None
    if len(usable := passed.index[(passed["mean"] > 0) & (passed["usable"] > 0)]):
        return int(evidence.spread["after_costs"][usable].fillna(0).idxmax())
    return int(passed["t"].abs().idxmax())


def suggested_settings(evidence: Evidence) -> dict[str, Any]:
    """Return the `ic` and `ic_horizon` for a backtest, or nothing if the signal has earned none."""
    horizon = telling_horizon(evidence)
    if horizon is None or not evidence.ic.loc[horizon, ["mean", "usable"]].gt(0).all():
        return {}
    return {"ic": float(f"{evidence.ic.at[horizon, 'usable']:.2g}"), "ic_horizon": horizon}


def verdict(evidence: Evidence, net: Evidence | None, netted_of: str) -> str:
    """Return the closing sentences on a signal's `evidence`, and on that `net` of other things."""
    if evidence.ic["p"].isna().all():
        return "There are too few dates to test the signal. Use more history or shorter `horizons`."
    if (horizon := telling_horizon(evidence)) is None:
        best = int(evidence.ic["p"].idxmin())
        allowance = ", allowing for the horizons tried" * int(evidence.ic["p"].count() > 1)
        sentences = [
            f"The signal cannot be told from noise{allowance}: at best {_ic(evidence, best)}."
        ]
        advice = "Give it no `ic`, or pass `ic='auto'`, which bets only on a record."
    elif evidence.ic.at[horizon, "mean"] < 0:
        sentences = [f"The signal points the wrong way: {_ic(evidence, horizon)}."]
        advice = (
            "An `ic` cannot be negative, so reverse its sign if that makes sense, and try again."
        )
    else:
        spread = evidence.spread.loc[horizon]
        sentences = [
            f"The signal ranks returns better than chance: {_ic(evidence, horizon)}.",
            f"Traded that often, its top quantile less its bottom one returns "
            f"{spread['gross']:z.1%} a year, or {spread['after_costs']:z.1%} after costs "
            f"(t = {spread['t']:z.1f})"
            f"{', so it does not pay by itself' * int(spread['after_costs'] <= 0)}.",
        ]
        advice = _advice(suggested_settings(evidence), pays=not spread["after_costs"] <= 0)
    if net is not None:
        sentences.append(f"Net of {netted_of}, {_what_is_left(net)}.")
    return " ".join([*sentences, advice])


def _advice(settings: dict[str, Any], pays: bool) -> str:
    if not settings:
        return (
            "But its z-scores, which a backtest bets on, have not earned an `ic`. If it has "
            "outliers, try its ranks."
        )
    ic, horizon = settings.values()
    use = f"Use `ic={ic:g}` and `ic_horizon={horizon}`"
    if pays:
        return f"{use}, and rebalance every {in_rows(horizon)}."
    return f"{use} only with mean-variance, which weighs each trade against its cost."


def _what_is_left(net: Evidence) -> str:
    if pd.isna(net.ic["mean"]).all():
        return "nothing is left of it"
    horizon = telling_horizon(net)
    return "it cannot be told from noise" if horizon is None else _ic(net, horizon)


def _ic(evidence: Evidence, horizon: int) -> str:
    mean, t = evidence.ic.loc[horizon, ["mean", "t"]]
    return f"its rank IC over {in_rows(horizon)} is {mean:z.3f} (t = {t:z.1f})"
