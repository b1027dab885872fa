"""A run in two or three plain sentences, and what else a sweep shows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from schurfolio.analysis.judgement import Judgement
from schurfolio.analysis.statistics.criteria import VARIANCE
from schurfolio.analysis.statistics.significance import LEAST_ROWS, LEVEL, SHORT_RUN
from schurfolio.data.quality.calendar import show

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
    rivals = ranked[ranked.index.isin(run.trials)]
    if len(run.trials) == 1:
        others = "The others differ only in costs" if run.varied else "No other strategy was ranked"
        alone = f"{others}, so there is nothing to compare it with."
        return " ".join([f"{first}.", alone, *_on_capacity(run)])
    if len(rivals) == 1 and not criterion.is_ratio:
        return f"{first}. No other strategy was ranked, so there is nothing to compare it with."
    if rows < LEAST_ROWS:
        return f"{first}. A run of {rows} rows is too short to tell whether that is luck."
    if criterion.is_ratio and run.can_test_overfitting:
        return " ".join([f"{first}.", *_on_skill(run)])

    tied = int(rivals["in_confidence_set"].sum()) - 1
    company = f"{tied} of the {len(rivals) - 1} others"
    if tied == len(rivals) - 1:
        company = "the others" if tied > 1 else "the other"
    company = f"{company} cannot be told from it" if tied else "it stands clear of every other"
    caveats = [] if criterion.is_ratio else [*_deciding_row(run)]
    if run.varied and run.can_test_overfitting:
        caveats += _on_picking(run)
    if rows < SHORT_RUN and tied:
        caveats.append(f"A run of {rows} rows is too short to tell all but large gaps.")
    return " ".join([f"{first}.", f"{_against_baseline(best, run)}, and {company}.", *caveats[:1]])


def remarks(run: Judgement) -> list[str]:
    """A sentence each on hindsight, timing and capacity, where they apply."""
    if not run.ranked or not (run.varied or run.criterion.is_ratio):
        return []
    capacity = _on_capacity(run) if len(run.trials) > 1 else ()  # or else the verdict has it
    return [*_on_hindsight(run), *_on_timing(run), *capacity]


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


def _on_skill(run: Judgement) -> Iterator[str]:
    """One answer, which is skill only if both tests of picking a winner agree."""
    found = run.overfitting
    confidence, chance = found["deflated_sharpe"], found["probability"]
    if pd.isna(confidence):
        yield f"It earns just what {run.skill_reference} would, so it shows no skill."
        return
    skilled = confidence > 1 - LEVEL and not chance >= _UNRELIABLE
    overfit = (
        "" if pd.isna(chance) else f", and the probability of backtest overfitting {chance:.0%}"
    )
    yield f"That {'is more than luck' if skilled else 'may be luck'}."
    yield (
        f"Over {run.skill_reference} its Sharpe ratio is {found['best_sharpe']:z.2f}, where "
        f"{len(run.trials)} trials reach {found['sharpe_by_luck']:.2f} by chance: the deflated "
        f"Sharpe ratio is {confidence:.0%}{overfit}."
    )


def _on_picking(run: Judgement) -> Iterator[str]:
    chance = run.overfitting["probability"]
    doubt = "is doubtful" if chance < _UNRELIABLE else "is little better than chance"
    worth = "holds up" if chance < _RELIABLE else doubt
    yield (
        f"Picking the best of these {len(run.trials)} {worth}: the probability of backtest "
        f"overfitting is {chance:.0%}."
    )


def _on_hindsight(run: Judgement) -> Iterator[str]:
    criterion, excess = run.criterion, run.excess_returns(run.criterion.reference)
    winners = [*filter({*run.candidates}.__contains__, run.ranked)]
    if len(run.trials) > 1 and winners and len(followed := run.followed(excess)) >= LEAST_ROWS:
        picked, hindsight = (
            criterion.form(criterion.yearly(returns.to_numpy(), run.periods_per_year))
            for returns in (followed, excess[winners[0]][followed.index])
        )
        yield (
            f"From {followed.index[0].year}, holding each year's leader so far gave {picked}, "
            f"against the winner's {hindsight} in hindsight."
        )


def _on_timing(run: Judgement) -> Iterator[str]:
    if "offset" in run.varied:
        criterion = run.criterion
        figures = _along(run, "offset")[criterion.column]
        yield (
            f"The day of the rebalance alone moves its {criterion.words} between "
            f"{criterion.form(figures.min())} and {criterion.form(figures.max())}."
        )


def _on_capacity(run: Judgement) -> Iterator[str]:
    if "capital" not in run.varied:
        return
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
