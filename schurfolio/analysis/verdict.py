"""This module puts a run's outcome into a few plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from schurfolio.analysis import learned
from schurfolio.analysis.model_selection import ModelSelection
from schurfolio.analysis.record import Strategy
from schurfolio.analysis.statistics.criteria import VARIANCE
from schurfolio.analysis.statistics.significance import LEAST_ROWS, LEVEL, SHORT_RUN
from schurfolio.analysis.tables import Tables
from schurfolio.data.quality.calendar import show

_OUTLIER_SHARE = 0.1  # a row is an outlier above this share of a strategy's variance
_LEAST_SWING = 0.02  # in a variance ratio, since any row can settle a near tie
_RELIABLE, _UNRELIABLE = 0.1, 0.3  # probabilities of overfitting


def verdict(tables: Tables, selection: ModelSelection) -> str:
    """Say what won, what it costs to trade, and whether its lead is more than luck."""
    ranked, rows, criterion = tables.ranked_rows, len(tables.returns), tables.criterion
    if rows < 2:
        return "A run of one row is too short to rank."
    if ranked.empty:
        return (
            "No strategy can be ranked. "
            "Each lacked an answer on some date, lost everything, or ran out of money."
        )
    best = ranked.iloc[0]
    figure = criterion.form(np.nan_to_num(best[criterion.column]))
    if len(ranked) > 1:
        had = criterion.winner_phrase.format(figure)
    elif criterion is VARIANCE:
        had = f"{figure} volatility a year"
    else:
        had = f"{figure} as its {criterion.words}"
    first = f"{tables.label(best.name)} had {had}"
    if pd.notna(best["turnover"]):
        first += f", trading {best['turnover']:.0%} a rebalance"
        first += f" at a cost of {best['cost_drag']:z.2%} a year"
    rivals = ranked[ranked.index.isin(selection.trials)]
    if len(selection.trials) == 1:
        others = (
            "The others differ only in costs" if tables.varied else "No other strategy was ranked"
        )
        alone = f"{others}, so there is nothing to compare it with."
        return " ".join([f"{first}.", alone, *_on_capacity(tables)])
    if len(rivals) == 1 and not criterion.is_ratio:
        return f"{first}. No other strategy was ranked, so there is nothing to compare it with."
    if rows < LEAST_ROWS:
        return f"{first}. A run of {rows} rows is too short to tell whether that is luck."
    if criterion.is_ratio and selection.can_test_overfitting:
        return " ".join([f"{first}.", *_on_skill(selection)])

    tied = int(rivals["in_confidence_set"].sum()) - 1
    ties = f"{tied} of the {len(rivals) - 1} others"
    if tied == len(rivals) - 1:
        ties = "the others" if tied > 1 else "the other"
    ties = f"{ties} cannot be told from it" if tied else "it stands clear of every other"
    caveats = [] if criterion.is_ratio else [*_on_outlier(tables)]
    if tables.varied and selection.can_test_overfitting:
        caveats += _on_overfitting(selection)
    if rows < SHORT_RUN and tied:
        caveats.append(f"A run of {rows} rows is too short to tell all but large gaps.")
    return " ".join([f"{first}.", f"{_against_baseline(best, tables)}, and {ties}.", *caveats[:1]])


def remarks(tables: Tables, selection: ModelSelection) -> list[str]:
    """Return a sentence each on money, hindsight, timing, capacity and the horizon, if any."""
    found = [*on_money(tables, selection)]
    if not tables.ranked:
        return found
    if tables.varied or tables.criterion.is_ratio:
        found += [*_on_hindsight(tables, selection), *_on_timing(tables)]
        if len(selection.trials) > 1:  # or else the verdict has it
            found += _on_capacity(tables)
    return [*found, *_on_learning(tables)]


def on_money(tables: Tables, selection: ModelSelection) -> Iterator[str]:
    """Say which strategy did best with the money, which the ranking by risk does not tell.

    It is set beside the ranking's winner, or beside the runner-up if it is that winner.
    """
    if not tables.has_values:
        return
    rows = tables.summary.dropna(subset="money_weighted_return")
    rows = rows[rows["rank"].notna() | (rows["final_value"] == 0)]
    if tables.ranked:
        rows = rows[rows.index.isin(selection.trials)]
    if rows.empty:
        return
    order = rows["money_weighted_return"].sort_values(ascending=False, kind="stable").index
    best, *others = [*dict.fromkeys([order[0], rows.index[0], *order[:2]])][:2]

    paid, outcome = _money_outcome(tables, best, " a year, money-weighted")
    sentence = f"Of {paid} paid in, {outcome}" + f", the best of {len(rows)}" * (len(rows) > 2)
    for other in others:
        own, outcome = _money_outcome(tables, other)
        sentence += f", and {f'of {own}, ' * (own != paid)}{outcome}"
    yield f"{sentence}."


def on_forecast(winner: pd.Series) -> str:
    """Return a sentence on how the winner's forecasts of risk held, given its row of `coverage`."""
    return (
        f"The winner's volatility was {winner['bias']:.2f} times its forecast "
        f"({winner['band_low']:.2f} to {winner['band_high']:.2f} is chance). Losses passed its 99% "
        f"value at risk on {winner['exceptions']:,.0f} of {winner['rows']:,.0f} rows, against "
        f"{winner['expected']:.1f} expected (p {p_text(winner['p_coverage'], sign=True)})."
    )


def p_text(p_value: float, sign: bool = False) -> str:
    """Format a p-value, rounding down so that one just under 0.05 is not shown as 0.050.

    With `sign`, the text starts with "=" unless it starts with "<".
    """
    return "< 0.001" if p_value < 0.001 else f"{'= ' * sign}{int(p_value * 1000) / 1000:.3f}"


def _money_outcome(tables: Tables, strategy: Strategy, unit: str = "") -> tuple[str, str]:
    """Return a strategy's opening value plus deposits, and a clause on what became of them."""
    net, final, rate = tables.summary.loc[
        strategy, ["paid_in", "final_value", "money_weighted_return"]
    ]
    taken = -tables.money.flows[strategy].clip(upper=0).sum()
    # A withdrawal on the day of the first trade is already out of the opening value.
    opening = tables.money.opening[tables.strategies.index(strategy)]
    if taken and "capital" not in tables.varied:
        taken += max((tables.settings.capital or 0) - opening, 0)
    ending = f"ended with {final:,.0f}" if final else "ran out of money"
    if taken:
        ending = f"paid out {taken:,.0f} and {ending}"
    return f"{net + taken:,.0f}", f"{tables.label(strategy)} {ending} ({rate:z.1%}{unit})"


def _against_baseline(best: pd.Series, tables: Tables) -> str:
    """Say how far the winner leads the baseline, and whether that is significant."""
    criterion, baseline = tables.criterion, tables.label(tables.baseline)
    if best.name == tables.baseline:
        return "It is the baseline"
    if pd.isna(best["p_value"]):
        return f"It cannot be tested against the baseline, {baseline}"
    if criterion is VARIANCE:
        lead = f"variance is {1 - best['variance_ratio']:z.1%} below"
    else:
        side = "above" if criterion.is_ratio else "below"
        lead = f"{criterion.words} is {criterion.form(abs(best['difference']))} {side}"
    luck = "is more than luck" if best["p_value"] < LEVEL else "may be luck"
    return f"Its {lead} that of {baseline}, which {luck} (p {p_text(best['p_value'], sign=True)})"


def _on_outlier(tables: Tables) -> Iterator[str]:
    """Yield a sentence if the winner would lose without one outlying row of returns."""
    returns = tables.excess_returns(tables.criterion.reference)[tables.ranked]
    squares = (returns - returns.mean()).to_numpy() ** 2
    totals = squares.sum(axis=0)
    without = totals - squares * len(squares) / (len(squares) - 1)
    if not (without[:, 0] > 0).all():
        return
    swing = totals / totals[0] - without / without[:, :1]
    decisive = (
        (without < without[:, :1]) & (squares > _OUTLIER_SHARE * totals) & (swing > _LEAST_SWING)
    )
    if decisive.any():
        row = np.where(decisive, squares / totals, 0).max(axis=1).argmax()
        leader, place = without[row].argmin(), 1 + np.sum(without[row] < without[row, 0])
        rival, winner = tables.label(tables.ranked[leader]), tables.label(tables.ranked[0])
        yield (
            f"One day decides it: without {show(returns.index[row])}, "
            f"{rival} would win, and {winner} would rank {place} of {len(totals)}."
        )


def _on_skill(selection: ModelSelection) -> Iterator[str]:
    """Say whether the winner shows skill, which takes both tests of overfitting to agree."""
    found = selection.overfitting
    confidence, chance = found["deflated_sharpe"], found["probability"]
    if pd.isna(confidence):
        yield f"It earns just what {selection.skill_reference} would, so it shows no skill."
        return
    skilled = confidence > 1 - LEVEL and not chance >= _UNRELIABLE
    overfit = (
        "" if pd.isna(chance) else f", and the probability of backtest overfitting {chance:.0%}"
    )
    trials = len(selection.trials)
    yield f"That {'is more than luck' if skilled else 'may be luck'}."
    yield (
        f"Over {selection.skill_reference} its Sharpe ratio is {found['best_sharpe']:z.2f}, "
        f"where {trials} trials reach {found['sharpe_by_luck']:.2f} by chance: the deflated "
        f"Sharpe ratio is {confidence:.0%}{overfit}."
    )


def _on_overfitting(selection: ModelSelection) -> Iterator[str]:
    """Say how reliable the choice of winner is, by the probability of backtest overfitting."""
    chance = selection.overfitting["probability"]
    doubt = "is doubtful" if chance < _UNRELIABLE else "is little better than chance"
    worth = "holds up" if chance < _RELIABLE else doubt
    yield (
        f"Picking the best of these {len(selection.trials)} {worth}: the probability of backtest "
        f"overfitting is {chance:.0%}."
    )


def _on_hindsight(tables: Tables, selection: ModelSelection) -> Iterator[str]:
    """Compare holding each year's leader so far with holding the winner throughout."""
    criterion, excess = tables.criterion, tables.excess_returns(tables.criterion.reference)
    winners = [*filter({*selection.candidates}.__contains__, tables.ranked)]
    if (
        len(selection.trials) > 1
        and winners
        and len(followed := selection.followed(excess)) >= LEAST_ROWS
    ):
        picked, hindsight = (
            criterion.form(criterion.annualised(returns.to_numpy(), tables.periods_per_year))
            for returns in (followed, excess[winners[0]][followed.index])
        )
        yield (
            f"From {followed.index[0].year}, holding each year's leader so far gave "
            f"{picked} as its {criterion.words}, against the winner's {hindsight} in hindsight."
        )


def _on_timing(tables: Tables) -> Iterator[str]:
    """Say how far the rebalance day moves the winner's figure, if `offset` is varied."""
    if "offset" in tables.varied:
        criterion = tables.criterion
        figures = _winner_variants(tables, "offset")[criterion.column]
        yield (
            f"The day of the rebalance alone moves its {criterion.words} between "
            f"{criterion.form(figures.min())} and {criterion.form(figures.max())}."
        )


def _on_capacity(tables: Tables) -> Iterator[str]:
    """Say how the winner's net return changes with the book's size, if `capital` is varied."""
    if "capital" not in tables.varied:
        return
    returns = _winner_variants(tables, "capital")["annual_return"]
    sizes = sorted(size for size in returns.index if not isinstance(size, str))
    if len(sizes) > 1:
        least, most = sizes[0], sizes[-1]
        yield (
            f"From a book of {least:,.0f} to one of {most:,.0f}, its return after costs goes "
            f"from {returns.loc[least]:z.1%} to {returns.loc[most]:z.1%} a year."
        )


def _on_learning(tables: Tables) -> Iterator[str]:
    """Say what the best strategy that learns a horizon or an IC had learned in the end."""
    figures = tables.summary.loc[:, [*filter(learned.is_learned, tables.summary)]]
    for strategy, last in figures.dropna(how="all").iloc[:1].iterrows():
        found = " ".join(learned.describe(last.dropna().to_dict()))
        yield f"At the last decision of {tables.label(strategy)}, {found[0].lower()}{found[1:]}"


def _winner_variants(tables: Tables, level: str) -> pd.DataFrame:
    """Return the summary's ranked rows that differ from the winner in `level` alone."""
    ranked = tables.ranked_rows
    others = ranked.index.droplevel(level)
    return ranked[others.isin(others[:1])].droplevel(others.names)
