"""This module words what an allocator learned: its horizon, and its signals' decay and skill."""

from collections.abc import Mapping
from math import inf, isnan

from schurfolio.errors import listing


def is_learned(figure: str) -> bool:
    """Tell whether a column of a run's rebalances is one of these figures."""
    return figure.partition(":")[0] in ("horizon", "half_life", "ic")


def of_signals(kind: str, learned: Mapping[str, float]) -> dict[str, float]:
    """Return the `learned` figures of one `kind`, "half_life" or "ic", by signal."""
    prefix = f"{kind}:"
    return {name.removeprefix(prefix): learned[name] for name in learned if name.startswith(prefix)}


def describe(learned: Mapping[str, float]) -> list[str]:
    """Return a sentence on the horizon and the half-lives, and one on any learned ICs."""
    sentences = []
    if "horizon" in learned:
        decays = (
            f"{name} {_decay(rows)}" for name, rows in of_signals("half_life", learned).items()
        )
        sentences.append(
            f"Trades must repay their costs over a horizon of {_rows(learned['horizon'])}"
            f"{''.join(f'; {decay}' for decay in decays)}."
        )
    if ics := of_signals("ic", learned):
        each = (f"{ic:.3f} for {name}" for name, ic in ics.items())
        sentences.append(f"The record so far gives an IC of {listing(each, 12)}.")
    return sentences


def _decay(half_life: float) -> str:
    if isnan(half_life):
        return "has no past yet, so it is taken to last one rebalance"
    return "does not decay" if half_life == inf else f"has a half-life of {_rows(half_life)}"


def _rows(count: float) -> str:
    return f"{count:,.0f} rows" if count >= 10 else f"{count:.1f} rows"
