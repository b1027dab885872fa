"""`schurfolio explain` says where a saved run's return came from."""

from typing import Any

import pandas as pd

from schurfolio.analysis import load_result
from schurfolio.analysis.explanations import FORMS
from schurfolio.cli import terminal
from schurfolio.data.receipts import remembering, require_page

_MOST_EACH_END = 10  # of the best rows, and of the worst, that are printed
_ON_FACTORS = "market: equal weights in the eligible assets. specific: the choice among them."


def main(options: dict[str, Any]) -> None:
    emit, page, by = (options.pop(name, None) for name in ("emit", "report", "by"))
    if page:
        require_page(page, "attribution")
    result = load_result(options.pop("folder"))
    if ":" in (period := options.get("period") or "") and period not in result.settings.periods:
        options["period"] = [date or None for date in period.split(":")]
    explanation = result.explain(**options)
    tables = {kind: explanation.table(kind) for kind in ([by] if by else explanation.kinds)}
    if page:
        with remembering(page, "attribution") as draft:
            draft.write_text(explanation.report(), "utf-8")
    if emit:
        emit({
            "strategy": dict(zip(result.levels, explanation.strategy, strict=True)),
            "first_date": explanation.dates[0], "last_date": explanation.dates[-1],
            "active": explanation.is_active, "sentence": explanation.sentence,
            **{f"by_{kind}": table for kind, table in tables.items()},
        })  # fmt: skip
    else:
        terminal.console().print(explanation.sentence, soft_wrap=True)
        for kind, table in tables.items():
            _print(kind, table)
        if "factor" in tables:
            terminal.console().print(_ON_FACTORS, style="dim")
        if len(result.strategies) > 1 and "strategy" not in options:
            terminal.console().print(
                "This is the first in the ranking. For another, pass `strategy`."
            )
    if page:
        terminal.tell(f"Wrote {page}")


def _print(kind: str, table: pd.DataFrame) -> None:
    """Print a table with its total. In a long one, the middle rows are summed as one."""
    ends = _MOST_EACH_END, -_MOST_EACH_END - 2  # the last two rows are the costs and the cash
    if len(middle := table.iloc[slice(*ends)]) > 1:
        rest = middle.sum().to_frame(f"{len(middle)} others").T
        table = pd.concat([table.iloc[: ends[0]], rest, table.iloc[ends[1] :]])
    total = table.drop(columns=["weight", "exposure"], errors="ignore").sum().to_frame("total").T
    rows = (
        [str(name), *("" if pd.isna(x) else FORMS[column][1](x) for column, x in row.items())]
        for name, row in pd.concat([table, total]).iterrows()
    )
    terminal.console().print()
    terminal.print_table([kind, *table.columns], rows, left=(kind,))
