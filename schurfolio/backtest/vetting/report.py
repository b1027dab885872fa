"""A signal's report reads it as a backtest would, and says whether it is any good."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.explaining.factors import Groups
from schurfolio.backtest.market.signal_history import SignalHistory
from schurfolio.backtest.study import Study
from schurfolio.backtest.vetting.evidence import Evidence, evidence_of
from schurfolio.backtest.vetting.sections import FEWEST_ASSETS, cross_sections, netted, signal_rows
from schurfolio.backtest.vetting.tally import Tally
from schurfolio.backtest.vetting.verdict import suggested_settings, verdict
from schurfolio.config.declared import called_with
from schurfolio.config.signal_report import SignalArguments
from schurfolio.data.quality.calendar import show
from schurfolio.data.receipts import remembering, require_page
from schurfolio.errors import InputError, listing, unknown
from schurfolio.strategies.signals.registry import SIGNALS

BUILT_IN = {name: signal.past for name, signal in SIGNALS.items() if signal.past}
_UNNAMED = "given"


@dataclass(frozen=True, eq=False, repr=False)
class SignalReport(Evidence):
    """A signal's report has the tables of `Evidence`, and what follows from them.

    Attributes
    ----------
    name
        The built-in signal's name, or its file's, or "given".
    half_life
        The rows in which the signal loses half its value, as a backtest's last decision has it.
    net : Evidence or None
        The same tables net of the `groups` and `exposures`, if there are any.
    assets : Series
        The number of assets that count, on each date that has any.
    notes
        Sentences on the dates and horizons that were left out.
    study
        The prices and settings, as a backtest holds them.
    """

    name: str
    half_life: float
    net: Evidence | None
    assets: pd.Series
    notes: list[str]
    study: Study

    @property
    def suggested(self) -> dict[str, Any]:
        """This holds the `ic` and `ic_horizon` for `walk_forward`, or nothing if none is earned."""
        return suggested_settings(self)

    @property
    def verdict(self) -> str:
        """The verdict says in a few sentences whether the signal is any good, and how to use it."""
        return verdict(self, self.net, self.netted_of)

    @property
    def netted_of(self) -> str:
        """This names, in words, the things that `net` is net of."""
        settings = self.study.settings
        parts = ["the groups"] * bool(settings.constraints.groups), settings.exposures
        return " and ".join(listing(part) for part in parts if part)

    @property
    def headline(self) -> str:
        """The headline gives the dates, the assets, the lag and the half-life in one line."""
        dates = self.assets.index
        life = f"a half-life of {self.half_life:,.1f} rows"
        life = "no measured half-life" if np.isnan(self.half_life) else life
        return (
            f"{len(dates):,} dates from {show(dates[0])} to {show(dates[-1])}, typically "
            f"{self.assets.median():,.0f} assets, a lag of {self.study.settings.lag}, and "
            f"{'no decay' if np.isinf(self.half_life) else life}"
        )

    def save(self, path: Path | str, command: str | None = None) -> None:
        """Write the report as an offline page.

        An existing file is replaced only if schurfolio wrote it, and it has not been changed since.

        Parameters
        ----------
        path
            An .html file.
        command
            A command line to show in it.
        """
        from schurfolio.backtest.vetting.page import render  # matplotlib is slow to import

        require_page(path := Path(path), "signal")
        with remembering(path, "signal") as draft:
            draft.write_text(render(self, command), "utf-8")

    def __repr__(self) -> str:
        table = self.ic[["mean", "t"]].join([self.turnover, self.spread["after_costs"]])
        rounded = table.round(3) + 0.0  # which turns -0.0 into 0.0
        return f"Signal {self.name}: {self.headline}\n{rounded}\n{self.verdict}"


@called_with(SignalArguments)
def signal_report(call: SignalArguments) -> SignalReport:
    """Measure how well a signal ranked the returns that followed it, on every row.

    The signal, the eligible assets and the prices are those that `walk_forward` would read.
    With `groups` or `exposures`, the report also has the signal net of them.

    Returns
    -------
    SignalReport
        The ICs, the quantiles' returns, the turnover and decay, and the verdict.
    """
    name, tables = named_signal(call.signal)
    study = Study(call.prices, call.as_settings(tables))
    rows, assets = signal_rows(study), len(study.market.assets)
    if len(rows) < call.horizons[0]:
        raise InputError(
            f"{len(study.market.dates)} rows of prices leave no return over {call.horizons[0]} "
            f"after a window of {call.window} and a lag of {call.lag}. Use more history, or a "
            "shorter `window` or `horizons`."
        )
    history = study.signal_history(name)
    assert history is not None  # every signal that is accepted here has a past
    horizons = [horizon for horizon in call.horizons if horizon <= len(rows)]
    groups = Groups.of(study.asset_index.memberships(study.settings.constraints.members), assets)
    raw = Tally(rows, assets, horizons, call.quantiles)
    net = Tally(rows, assets, horizons, call.quantiles) if call.groups or call.exposures else None
    for sections in cross_sections(study, history.values, horizons):
        raw.add(sections)
        if net:
            net.add(netted(sections, study, groups))
    if np.isnan(raw.rank_ics).all():
        raise InputError(
            f"The signal {name} ranks no returns. That needs a date after the window of "
            f"{call.window} rows with {FEWEST_ASSETS} eligible assets whose signals differ."
        )
    return SignalReport(
        **vars(evidence_of(raw, study)),
        name=name,
        half_life=_half_life(study, name, history),
        net=evidence_of(net, study) if net else None,
        assets=pd.Series(raw.counts, study.market.dates[rows], name="assets")[raw.counts > 0],
        notes=[*_notes(study, name, raw, call.horizons)],
        study=study,
    )


def named_signal(signal: Any) -> tuple[str, dict[str, Any]]:
    """Return a signal's name, and its table under that name unless it is built in."""
    if isinstance(signal, str) and signal in BUILT_IN:
        return signal, {}
    if isinstance(signal, str | PathLike):
        path, _, column = str(signal).partition("#")
        if not Path(path).suffix and not Path(path).exists():
            raise unknown("file or built-in signal", signal, BUILT_IN)
        name = column or Path(path).name.partition(".")[0]
        return name, {name: signal}
    if isinstance(signal, dict) and len(signal) == 1:  # one table under its name, as in `signals`
        return str(name := next(iter(signal))), {str(name): signal[name]}
    if signal is None or isinstance(signal, np.ndarray | list | tuple | int | float):
        raise InputError(
            f"`signal` must be a table by date and asset, a file, or one of {listing(BUILT_IN)}."
        )
    return _UNNAMED, {_UNNAMED: signal}


def _half_life(study: Study, name: str, history: SignalHistory) -> float:
    """Return the half-life that the last decision of a monthly backtest would go by."""
    if (table := study.inputs.signals.get(name)) and table.stamps is None:
        return np.inf
    return float(history.half_lives[study.rows[-1] if len(study.rows) else -1, 0])


def _notes(study: Study, name: str, tally: Tally, asked: tuple[int, ...]) -> Iterator[str]:
    """Yield a sentence on each thing that was left out, or that the figures cannot allow for."""
    table, dates = study.inputs.signals.get(name), len(tally.rows)
    if table and table.stamps is None:
        yield "The signal has no dates. If it was made from these prices, it has seen their future."
    if table and (stale := table.is_stale[tally.rows].sum()):
        yield f"The signal is stale on {stale} of {dates} dates, and counts as missing there."
    if empty := (tally.counts == 0).sum():
        yield (
            f"{empty} of {dates} dates are left out, as fewer than {FEWEST_ASSETS} eligible assets "
            "had a signal, or all had the same."
        )
    if dropped := [horizon for horizon in asked if horizon not in tally.horizons]:
        yield f"The prices end too soon for a horizon of {listing(dropped)} rows."
