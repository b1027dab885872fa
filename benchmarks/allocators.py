"""Each allocator, and each kind of constraint, in milliseconds a rebalance. One thread.

The figures include the Ledoit-Wolf estimate, which is about all that `equal` costs.

Usage: python benchmarks/allocators.py [PRICES]
"""

from functools import partial
from typing import Any

from timing import prices_from_arguments, race

import schurfolio as sf
from schurfolio.strategies import ALLOCATORS

REBALANCES = 36
KINDS: dict[str, dict[str, Any]] = {
    "max_weight": {"max_weight": 0.04},
    "max_group_weight": {"max_group_weight": 0.12},
    "max_leverage": {"long_only": False, "max_leverage": 1.3},
    "max_turnover": {"max_turnover": 0.1},
    "turnover_penalty": {"turnover_penalty": 0.005},
    "no_trade_band": {"no_trade_band": 0.002},
    "max_holdings": {"max_holdings": 15},
    "min_position": {"min_position": 0.02},
    "target_volatility": {"target_volatility": 0.08},
}


def main() -> None:
    panel = prices_from_arguments()[-252 - 21 * REBALANCES :]
    cases = {name: (name, {}) for name in [*ALLOCATORS.classes, "schur:gamma=auto"]}
    for name in ("fixed", "max-return", "min-tracking-error", "max-sharpe"):  # these need settings
        del cases[name]
    cases |= {f"schur, {kind}": ("schur", limits) for kind, limits in KINDS.items()}
    print("| | 30 assets | 100 | 400 |\n|---|---|---|---|")
    for title, (allocator, limits) in cases.items():
        cells = []
        for assets in (30, 100, 400):
            prices = panel.iloc[:, :assets]
            groups = {asset: place % 10 for place, asset in enumerate(prices)}
            book = sf.Constraints(groups=groups, **limits)
            run = partial(
                sf.walk_forward,
                prices,
                "ledoit-wolf",
                allocator,
                constraints=book,
                rebalance=21,
                jobs=1,
            )
            cells.append(f"{1e3 * race(run, rounds=2)[0] / REBALANCES:.2f}")
        print(f"| `{title}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
