"""skfolio's `CharacteristicsFactorModel` with `MeanRisk`, as a peer on wide markets.

Its factors are the market, any sectors, beta, momentum and volatility. The prices have no market
values, so every asset weighs the same in its regressions.
"""

import numpy as np
import pandas as pd
from skfolio.containers import AssetPanel
from skfolio.descriptor import EWMarketBeta, EWMomentum, EWVolatility
from skfolio.factor_exposure import FixedWeightedFactor, GlobalFactor, OneHotCategoricalFactors
from skfolio.optimization import MeanRisk
from skfolio.prior import CharacteristicsFactorModel

from schurfolio.estimators import WindowEstimator


def factor_model(has_sectors: bool) -> CharacteristicsFactorModel:
    styles = {
        "beta": EWMarketBeta(half_life=63),
        "momentum": EWMomentum(half_life=63, skip=21),
        "volatility": EWVolatility(half_life=40),
    }
    factors = [("market", GlobalFactor())]
    factors += [
        (name, FixedWeightedFactor(descriptors=[(name, its)])) for name, its in styles.items()
    ]
    if has_sectors:
        factors.append(("sector", OneHotCategoricalFactors(category="sector", family="sector")))
    families = [("sector", None)] if has_sectors else None
    return CharacteristicsFactorModel(factors=factors, constrained_families=families)


def characteristics(returns: pd.DataFrame, sectors: pd.Series | None) -> AssetPanel:
    fields = {"returns": returns.to_numpy(), "market_cap": np.ones(returns.shape)}
    panel = AssetPanel(fields, returns.index.to_numpy(), [*map(str, returns.columns)])
    if sectors is not None:
        codes, levels = pd.factorize(sectors.reindex(returns.columns).fillna("Other"))
        panel.add_categorical_field("sector", np.tile(codes, (len(returns), 1)), levels=[*levels])
    return panel


def optimiser(has_sectors: bool = True) -> MeanRisk:
    """Long-only minimum variance, to be fitted with `characteristics=`."""
    return MeanRisk(prior_estimator=factor_model(has_sectors))


class CharacteristicsCovariance(WindowEstimator):
    """The model's covariance, refitted on the rows that `adaptive` reads."""

    def __init__(self, sectors: pd.Series | None = None) -> None:
        self.window, self.sectors = 1260, sectors

    def estimate(self, returns: np.ndarray) -> np.ndarray:
        panel = characteristics(pd.DataFrame(returns, columns=self.feature_names_in_), self.sectors)
        model = factor_model(self.sectors is not None).fit(characteristics=panel)
        return model.return_distribution_.covariance
