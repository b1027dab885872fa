"""A sweep has one study for each combination of the settings that a run varies."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from schurfolio.analysis.record import level_label
from schurfolio.backtest.study import Study
from schurfolio.config.constraints import Constraints
from schurfolio.config.costs import Costs
from schurfolio.config.declared import declarations
from schurfolio.config.settings import Settings
from schurfolio.errors import InputError, unknown

Variant = tuple[Any, ...]  # a label for the value of each varied setting
# Settings by the first stage of a backtest that they affect: the books, or the decisions.
# Any other setting affects the estimates too.
BOOKS = {*declarations(Costs), "lag", "drift"}
DECISIONS = {*declarations(Constraints), "constraints", "signals", "exposures", "ic", "views"}
DECISIONS |= {"risk_budgets", "ic_horizon", "half_lives"}
# These say which rows there are and how they are judged, so all variants must share them.
_SHARED = {"calendar", "periods_per_year", "trade_on", "rank_by", "periods", "scores"}
_MOST_VARIANTS = 10_000


class Sweep:
    """Builds each variant's study, and shares the market and universe where the settings allow.

    Attributes
    ----------
    names
        The names of the varied settings. The list is empty if nothing varies.
    variants
        Every combination of their values' labels.
    """

    def __init__(self, prices: Any, settings: Settings, vary: Mapping[str, Any]) -> None:
        self._prices, self._settings = prices, Settings(**settings.values(Settings))
        self._values = {name: _labelled(name, values) for name, values in vary.items()}
        self.names = [*self._values]
        if (size := math.prod(map(len, self._values.values()))) > _MOST_VARIANTS:
            raise InputError(
                f"`vary` makes {size:,} variants, and the limit is {_MOST_VARIANTS:,}."
            )
        self.variants: list[Variant] = [*product(*self._values.values())]
        self._studies: dict[Variant, Study] = {}
        self._estimated: dict[Variant, Study] = {}

    def study(self, variant: Variant) -> Study:
        """Return the study of a `variant`, which is built on first use."""
        if variant not in self._studies:
            settings, group = self._settings_of(variant), self.part(variant, BOOKS | DECISIONS)
            if group in self._estimated:
                self._studies[variant] = self._estimated[group].with_settings(settings)
            else:
                first = next(iter(self._studies.values()), None)
                same_prices = first and first.settings.prices_as_given == settings.prices_as_given
                study = Study(first.market if first and same_prices else self._prices, settings)
                self._studies[variant] = self._estimated[group] = study
        return self._studies[variant]

    def begin_together(self) -> None:
        """Give all the variants one first decision, if they have flows.

        Otherwise one that began earlier would have been paid more.
        """
        studies = [*map(self.study, self.variants)]
        if any(study.settings.flows is not None for study in studies):
            start = max((study.rows[0] for study in studies if len(study.rows)), default=0)
            for study in studies:
                study.rows = np.append(start, study.rows[study.rows > start])

    @property
    def first(self) -> Study:
        return self.study(self.variants[0])

    def part(self, variant: Variant, without: Iterable[str]) -> Variant:
        """Return the variant's (setting, label) pairs, leaving out the settings in `without`."""
        return tuple(
            pair for pair in zip(self.names, variant, strict=True) if pair[0] not in without
        )

    def _settings_of(self, variant: Variant) -> Settings:
        changes = {
            name: self._values[name][at] for name, at in zip(self.names, variant, strict=True)
        }
        limits = {
            name: changes.pop(name) for name in [*changes] if name in declarations(Constraints)
        }
        settings = replace(self._settings, **changes) if changes else self._settings
        if limits:
            settings = replace(settings, constraints=replace(settings.constraints, **limits))
        return settings


def _labelled(name: str, values: Any) -> dict[Hashable, Any]:
    """Check the `values` of a varied setting, and return them by label.

    A number or a word is its own label. A mapping supplies labels for any other kind of value.
    """
    known = declarations(Settings) | declarations(Constraints)
    if name not in known:
        hint = " An allocator's or estimator's own goes in its spec, as in schur:gamma=0.5/0.9."
        raise InputError(f"{unknown('setting to vary', name, known)}{hint}")
    if name in _SHARED:
        raise InputError(f"`{name}` cannot vary, since all variants are judged on the same rows.")
    if isinstance(values, str) or not isinstance(values, Iterable) or not len(listed := [*values]):
        raise InputError(f"`vary` takes a list of values for {name}, not {values!r}.")
    if isinstance(values, Mapping):
        return {str(label): value for label, value in values.items()}
    labelled = {level_label(value, f"#{at}"): value for at, value in enumerate(listed, start=1)}
    if len(labelled) < len(listed):
        raise InputError(f"`vary` has a value of {name} twice.")
    return labelled
