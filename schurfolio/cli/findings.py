"""The audit's findings, in words."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import pandas as pd

from schurfolio.cli import terminal
from schurfolio.data.quality.calendar import show

_MOST_WARNINGS = 12


def describe(finding: Any) -> str:
    """One row of the audit, on one line."""
    when = show(finding.first) + (
        f" to {show(finding.last)}" if finding.last > finding.first else ""
    )
    return f"{finding.asset}, {when}: {finding.finding} ({finding.detail})"


def warn(
    heading: str, findings: pd.DataFrame, kept: Iterable[Hashable], stake: Callable[[Any], str]
) -> None:
    """On standard error, in their order but with likely faults before mere jumps and gaps.

    A pinned or cash-like asset is left out of the book, and so of this, unless it is `kept`.
    """
    calm = findings["finding"].isin(["pinned", "cash-like"])
    findings = findings[~calm | findings["asset"].isin([*kept])]
    if findings.empty:
        return
    mildness = findings["finding"].map({"jump": 1, "gap": 2}).fillna(0).to_numpy(float)
    shown = findings.iloc[mildness.argsort(kind="stable")[:_MOST_WARNINGS]]
    lines = [f"  {describe(finding)}, {stake(finding)}" for finding in shown.itertuples()]
    if len(findings) > _MOST_WARNINGS:
        lines.append(f"  and {len(findings) - _MOST_WARNINGS} more; see `schurfolio check`.")
    terminal.console(stderr=True).print("", heading, *lines, sep="\n", soft_wrap=True)
