"""A run in a few plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from schurfolio.analysis.criteria import VARIANCE
from schurfolio.analysis.judgement import Judgement
from schurfolio.analysis.significance import LEAST_ROWS, LEVEL, SHORT_RUN
from schurfolio.data.calendar import show

_HEAVY_ROW = 0.1  # of a strategy's variance
_SWING = 0.02  # in a ratio of variances; any row can settle a near tie
_RELIABLE, _UNRELIABLE = 0.1, 0.3  # probabilities of overfitting


def verdict(run: Judgement) -> str:
    """What won, what it costs to trade, and whether its lead is more than luck."""
    ranked = run.summary[run.summary["rank"].notna()]
    rows, criterion = len(run.returns), run.criterion
    if rows < 2:
        return "A run of one row is too short to rank."
    if ranked.empty:
        return "No strategy can be ranked. Each lacked an answer on some date, or lost everything."
    best = ranked.iloc[0]
    figure = criterion.form(np.nan_to_num(best[criterion.column]))
    if len(ranked) > 1:
        had = criterion.best.format(figure)
    elif criterion is VARIANCE:
        had = f"{figure} volatility a year"
    else:
        had = f"{figure} as its {criterion.words}"
    first = f"{run.label(best.name)} had {had}"
    if pd.notna(best["turnover"]):
        first += f", trading {best['turnover']:.0%} a rebalance"
        first += f" at a cost of {best['cost_drag']:.2%} a year"
    if len(ranked) == 1:
        return f"{first}. No other strategy was ranked, so there is nothing to compare it with."
    if rows < LEAST_ROWS:
        return f"{first}. A run of {rows} rows is too short to tell whether that is luck."

    rivals = int(ranked["in_confidence_set"].sum()) - 1
    company = f"{rivals} of the {len(ranked) - 1} others"
    if rivals == len(ranked) - 1:
        company = "the others" if rivals > 1 else "the other"
    company = f"{company} cannot be told from it" if rivals else "it stands clear of every other"
    sentences = [f"{first}.", f"{_against_baseline(best, run)}, and {company}."]
    if rows < SHORT_RUN and rivals:
        sentences.append(f"A run of {rows} rows is too short to tell all but large gaps.")
    if not criterion.is_ratio:
        sentences += _deciding_row(run)
    if (run.varied or criterion.is_ratio) and run.can_test_overfitting:
        sentences += _on_picking(run)
        if "capital" in run.varied:
            sentences += _on_capacity(run)
    return " ".join(sentences)


def p_text(p_value: float, sign: bool = False) -> str:
    """Rounded down, so that one just under the level is not shown as the level."""
    return "< 0.001" if p_value < 0.001 else f"{'= ' * sign}{int(p_value * 1000) / 1000:.3f}"


def _against_baseline(best: pd.Series, run: Judgement) -> str:
    criterion, baseline = run.criterion, run.label(run.baseline)
    if best.name == run.baseline:
        return "It is the baseline"
    if pd.isna(best["p_value"]):
        return f"It cannot be tested against the baseline, {baseline}"
    if criterion is VARIANCE:
        lead = f"variance is {1 - best['variance_ratio']:.1%} below"
    else:
        side = "above" if criterion.is_ratio else "below"
        lead = f"{criterion.words} is {criterion.form(abs(best['difference']))} {side}"
    luck = "is more than luck" if best["p_value"] < LEVEL else "may be luck"
    return f"Its {lead} that of {baseline}, which {luck} (p {p_text(best['p_value'], sign=True)})"


def _deciding_row(run: Judgement) -> Iterator[str]:
    """A sentence if the winner would lose without one heavy row."""
    returns = run.excess_returns(run.criterion.reference)[run.ranked]
    squares = (returns - returns.mean()).to_numpy() ** 2
    totals = squares.sum(axis=0)
    without = totals - squares * len(squares) / (len(squares) - 1)
    if not (without[:, 0] > 0).all():
        return
    swing = totals / totals[0] - without / without[:, :1]
    decisive = (without < without[:, :1]) & (squares > _HEAVY_ROW * totals) & (swing > _SWING)
    if decisive.any():
        row = np.where(decisive, squares / totals, 0).max(axis=1).argmax()
        leader, place = without[row].argmin(), 1 + np.sum(without[row] < without[row, 0])
        yield (
            f"One day decides it: without {show(returns.index[row])}, "
            f"{run.label(run.ranked[leader])} would win, and {run.label(run.ranked[0])} would "
            f"rank {place} of {len(totals)}."
        )


def _on_picking(run: Judgement) -> Iterator[str]:
    criterion, found, winner = run.criterion, run.overfitting, run.ranked[0]
    chance = found["probability"]
    doubt = "is doubtful" if chance < _UNRELIABLE else "is little better than chance"
    worth = "holds up" if chance < _RELIABLE else doubt
    yield (
        f"Picking the best of these {len(run.ranked)} {worth}: the probability of backtest "
        f"overfitting is {chance:.0%}."
    )
    if criterion.is_ratio:
        luck = "is more than" if found["deflated_sharpe"] > 1 - LEVEL else "may be no more than"
        yield (
            f"Its {criterion.words} {luck} the {found['sharpe_by_luck']:.2f} that so many trials "
            f"reach by luck (deflated Sharpe ratio {found['deflated_sharpe']:.0%})."
        )
    excess = run.excess_returns(criterion.reference)
    if len(followed := run.followed(excess)) >= LEAST_ROWS:
        picked, hindsight = (
            criterion.form(criterion.yearly(returns.to_numpy(), run.periods_per_year))
            for returns in (followed, excess[winner][followed.index])
        )
        yield (
            f"From {followed.index[0].year}, holding each year's leader so far gave {picked}, "
            f"against the winner's {hindsight} in hindsight."
        )
    if "offset" in run.varied:
        figures = _along(run, "offset")[criterion.column]
        yield (
            f"The day of the rebalance alone moves its {criterion.words} between "
            f"{criterion.form(figures.min())} and {criterion.form(figures.max())}."
        )


def _on_capacity(run: Judgement) -> Iterator[str]:
    returns = _along(run, "capital")["annual_return"]
    sizes = sorted(size for size in returns.index if not isinstance(size, str))
    if len(sizes) > 1:
        least, most = sizes[0], sizes[-1]
        yield (
            f"From a book of {least:,.0f} to one of {most:,.0f}, its return after costs goes "
            f"from {returns.loc[least]:.1%} to {returns.loc[most]:.1%} a year."
        )


def _along(run: Judgement, level: str) -> pd.DataFrame:
    """By one varied setting, the ranked strategies that are otherwise the winner."""
    ranked = run.summary.loc[run.ranked]
    others = ranked.index.droplevel(level)
    return ranked[others.isin(others[:1])].droplevel(others.names)
