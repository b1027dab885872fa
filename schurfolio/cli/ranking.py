"""A result is printed here, as a ranking of its strategies with notes and warnings."""

from typing import Any

import pandas as pd

from schurfolio.analysis import Result
from schurfolio.analysis.columns import ALL_COLUMNS, essential
from schurfolio.analysis.record import are_given, label, written
from schurfolio.analysis.statistics.significance import LEAST_ROWS
from schurfolio.analysis.verdict import on_forecast
from schurfolio.cli import findings, terminal
from schurfolio.cli.documents import Emit
from schurfolio.cli.sources import CONCENTRATED_WEIGHT, CONCENTRATION_ADVICE
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing

_MOST_ROWS = 40  # the most that are printed in a sweep's table
_LEGEND = {
    "variance_ratio": "ratio: variance over base.",
    "money_weighted_return": "MWR: money-weighted return.",
    "cost_drag": "cost: of trading, a year.",
}


def print_result(result: Result, emit: Emit | None = None) -> None:
    """Print a result as tables, or as JSON through `emit`, and then warn of doubtful prices."""
    if emit:
        emit(_document(result))
    else:
        _print_tables(result)
    _warn(result)


def _document(result: Result) -> dict[str, Any]:
    """Return what `--json` prints."""
    document = {
        "verdict": result.verdict,
        "remarks": result.remarks,
        "baseline": dict(zip(result.levels, result.baseline, strict=True)),
        "varied": result.varied,
        "summary": result.summary,
        "overfitting": result.overfitting if result.can_test_overfitting else None,
        "periods": result.periods() if result.settings.periods else None,
        "scores": result.scores if result.settings.scores else None,
        "coverage": result.coverage,
        "bias": _bias_at_year_ends(result),
        "bias_band": result.bias_band._asdict(),
        "notes": result.notes,
        "exclusions": result.exclusions,
    }
    return document | {key: result.provenance[key] for key in ("versions", "settings", "data")}


def _bias_at_year_ends(result: Result) -> pd.DataFrame:
    """Return a row for each strategy's bias on the last date of each year, where it is known."""
    ends = result.bias.groupby(result.bias.index.year).tail(1).rename_axis("date")
    return ends.T.stack().dropna().to_frame("bias")


def _print_tables(result: Result) -> None:
    console, data = terminal.console(), result.provenance["data"]
    console.print(data["source"] or "Prices", style="bold", soft_wrap=True)
    console.print(_describe_setup(result, len(data["assets"])), end="\n\n")

    names, shown = result.levels, essential(result.summary, result.settings)
    most = _MOST_ROWS if result.varied else None
    table = terminal.table(
        "#", *names, *(ALL_COLUMNS[name].brief for name in shown), left=("#", *names)
    )
    for strategy, row in result.summary.iloc[:most].iterrows():
        cells = _cells(row, shown)
        if strategy == result.baseline:
            cells["p_value"] = "base"
        rank = "-" if pd.isna(row["rank"]) else f"{row['rank']}{'*' * row['in_confidence_set']}"
        style = "bold" if row["in_confidence_set"] else "dim" if row["reason"] else None
        table.add_row(rank, *map(written, strategy), *cells.values(), style=style)
    console.print(table)
    if most and len(result.summary) > most:
        console.print(f"and {len(result.summary) - most} more, which --out saves")
    legend = (text for name, text in _LEGEND.items() if name in shown)
    console.print("* cannot be told from the best.", *legend, style="dim", end="\n\n")
    console.print(result.verdict, soft_wrap=not console.is_terminal)
    if notes := _notes(result):
        console.print("", *notes, sep="\n", soft_wrap=True)
    if result.settings.periods:
        _print_periods(result, most)
    if result.settings.scores:
        _print_scores(result)


def _cells(row: pd.Series, names: list[str]) -> dict[str, str]:
    """Format the named figures of a row, with a dash for each that is missing."""
    return {
        name: "-" if pd.isna(row[name]) else ALL_COLUMNS[name].form(row[name]).replace(" ", "")
        for name in names
    }


def _print_periods(result: Result, most: int | None) -> None:
    shown, names = ["total_return", "volatility", "max_drawdown"], ("period", *result.levels)
    table = terminal.table(*names, *(ALL_COLUMNS[name].brief for name in shown), left=names)
    for period, rows in result.periods().groupby("period", sort=False):
        for strategy, row in rows.droplevel("period").loc[result.summary.index[:most]].iterrows():
            table.add_row(period, *map(written, strategy), *_cells(row, shown).values())
    terminal.console().print("", table)


def _print_scores(result: Result) -> None:
    console, scores = terminal.console(), result.scores
    console.print("\nLosses on the rows after each decision (lower is better)", style="bold")
    table = terminal.table("estimator", *scores.columns[:-1], "available", left=("estimator",))
    for estimator, *losses, availability in scores.itertuples():
        figures = ("-" if pd.isna(loss) else f"{loss:.5g}" for loss in losses)
        table.add_row(estimator, *figures, f"{availability:.1%}")
    console.print(table)
    try:
        chosen = listing(result.informative_forecasts().chosen, 99) or "none"
    except InputError as error:
        chosen = f"not known. {error}"
    console.print(f"Forecasts that inform on the variance that followed: {chosen}", soft_wrap=True)


def _warn(result: Result) -> None:
    """Warn of prices that were set aside, then of doubtful ones in held assets, heaviest first."""
    aside = result.events.query("event == 'set aside'")
    if len(aside):
        named = listing(f"{row.asset} on {show(row.date)}" for row in aside.itertuples())
        terminal.tell(f"\nImpossible prices, set aside (--prices-as-given keeps them): {named}")
    used = ~pd.MultiIndex.from_frame(result.findings[["asset", "first"]]).isin(
        [*zip(aside["asset"], aside["date"], strict=True)]
    )
    held = result.findings[used].query("held > 0")
    findings.warn(
        "Warning: doubtful prices touched held positions, and were used as they are.",
        held.sort_values("held", ascending=False, kind="stable"),
        result.settings.keep,
        lambda row: (
            f"held at up to {row.held:.2%}"
            + (f" by {label((row.estimator, row.allocator))}" if pd.notna(row.estimator) else "")
        ),
    )


def _describe_setup(result: Result, assets: int) -> str:
    """Return two lines on the assets, the dates and the settings that all strategies share."""
    settings, dates = result.settings, result.returns.index
    given = result.provenance["settings"]
    limits = {"top": given["top"]} | given["constraints"]
    terms = {"": "given weights"}
    if not are_given(result.strategies):
        terms = {
            "long_only": "long-only" if settings.constraints.long_only else "long-short",
            "window": f"window {settings.window}",
            "rebalance": _describe_schedule(settings.rebalance),
        }
    terms |= _describe_account(given)
    terms |= {"lag": f"lag {settings.lag}", "cost_bps": f"costs {settings.cost_bps:g} bp"}
    terms |= {
        name: f"{name} {written(given[name])}" for name in ("fee", "impact") if given.get(name)
    }
    terms |= {
        name: name if isinstance(value, dict) else f"{name} {written(value)}"
        for name, value in limits.items()
        if value not in (None, {}, []) and name not in ("long_only", "groups")
    }
    fixed = [text for name, text in terms.items() if name not in result.varied]
    return (
        f"{assets} assets, out of sample from {show(dates[0])} to {show(dates[-1])}, "
        f"{settings.periods_per_year:g} periods a year\n{', '.join(fixed)}"
    )


def _describe_schedule(every: object) -> str:
    if every == "never":
        return "bought once and held"
    return f"rebalanced {every if isinstance(every, str) else f'every {every} rows'}"


def _describe_account(given: dict[str, Any]) -> dict[str, str]:
    """Return a few words for each setting of a real account that is in use, by its name."""
    terms = {}
    if drift := given.get("drift"):
        terms["drift"] = f"drift {100 * drift:g}%"
    if flows := given.get("flows"):
        is_amount = isinstance(flows, int | float)
        terms["flows"] = (
            f"flows {written(float(flows))} a rebalance" if is_amount else "dated flows"
        )
    if given.get("whole_shares"):
        terms["whole_shares"] = "whole shares"
    return terms


def _notes(result: Result) -> list[str]:
    """Return the lines under the verdict, on the forecast, exclusions, delistings and the like."""
    winner = result.coverage.iloc[0]
    notes = (
        result.remarks
        + ([on_forecast(winner)] if result.ranked and winner["rows"] >= LEAST_ROWS else [])
        + result.notes
        + [
            f"Not ranked, {result.label(strategy)}. {reason}"
            for strategy, reason in result.summary["reason"][lambda reasons: reasons != ""][
                :_MOST_ROWS
            ].items()
        ]
    )
    for reason, rows in result.exclusions.groupby("reason", sort=False):
        assets = rows["dates"].sort_values(ascending=False, kind="stable").index.unique("asset")
        notes.append(f"Excluded on some dates ({reason}): {listing(assets)}")
    largest = result.weights(*result.summary.index[0]).max().nlargest(3)
    chosen = not are_given(result.strategies) and len(result.provenance["data"]["assets"]) > 10
    if chosen and largest.iloc[0] > CONCENTRATED_WEIGHT:
        shares = listing(
            f"{asset} ({weight:.0%})" for asset, weight in largest[largest > 0].items()
        )
        notes.append(f"The winner's largest weights: {shares}. {CONCENTRATION_ADVICE}")
    delisted = result.events.query("event == 'delisted'")
    heaviest = delisted.sort_values("weight", key=abs, ascending=False, kind="stable")
    if len(heaviest):
        named = listing(
            (
                f"{row.asset} ({abs(row.weight):.1%} of {label((row.estimator, row.allocator))})"
                for row in heaviest.drop_duplicates("asset").itertuples()
            ),
            3,
        )
        notes.append(f"Delisted while held (largest weight): {named}")
    return notes
