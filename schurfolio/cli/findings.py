"""The audit's findings are put into words here, for `check` and for other commands' warnings."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import pandas as pd

from schurfolio.cli import terminal
from schurfolio.data.quality.calendar import show

_MAX_WARNINGS = 12


def describe(finding: Any) -> str:
    """Return one row of the audit as a line of text."""
    when = show(finding.first) + (
        f" to {show(finding.last)}" if finding.last > finding.first else ""
    )
    return f"{finding.asset}, {when}: {finding.finding} ({finding.detail})"


def warn(
    heading: str,
    findings: pd.DataFrame,
    kept: Iterable[Hashable],
    describe_weight: Callable[[Any], str],
) -> None:
    """Print findings on standard error: moves that may be wrong first, then twins and gaps.

    Within each of those groups the order is kept, and `describe_weight` gives the end of each line.
    A pinned or cash-like asset is never held, so it is not mentioned unless it is among the `kept`.
    """
    is_quiet = findings["finding"].isin(["pinned", "cash-like"])
    findings = findings[~is_quiet | findings["asset"].isin([*kept])]
    if findings.empty:
        return
    mildness = findings["finding"].map({"twins": 1, "gap": 2}).fillna(0).to_numpy(float)
    shown = findings.iloc[mildness.argsort(kind="stable")[:_MAX_WARNINGS]]
    lines = [f"  {describe(finding)}, {describe_weight(finding)}" for finding in shown.itertuples()]
    if len(findings) > _MAX_WARNINGS:
        lines.append(f"  and {len(findings) - _MAX_WARNINGS} more; see `schurfolio check`.")
    terminal.tell("\n".join(["", heading, *lines]))
