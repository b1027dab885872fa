"""A factor model is put here on the prices' rows and assets, and turned into factor form."""

import copy
from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.model import layouts
from schurfolio.backtest.model.sheets import Sheets
from schurfolio.backtest.study import Study
from schurfolio.config.names import match
from schurfolio.data.dated.table import Dated
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, NoAnswerError, listing
from schurfolio.estimators import FactorModel
from schurfolio.estimators.factors import FactorCovariance
from schurfolio.numerics.arrays import Indices, Mask, Matrix

# Vendors print few digits, so on the correlation scale, faults up to this size are rounding.
_ROUNDING = 1e-4


class AlignedModel(FactorModel):
    """This is a factor model whose tables have been read, once for a run, against its market."""

    loadings: Sheets
    factor_covariance: Sheets
    specific_variance: Sheets

    def __init__(self, label: str, given: FactorModel, market: Market) -> None:
        self.name = name = label.replace(":", " ")  # in a note, a colon ends the subject
        self._assets, self._dates = market.assets, market.dates
        self._parts = [
            Sheets(f"{what} of {name}", table, layout, market.timeline)
            for what, table, layout in (
                ("table of loadings", given.loadings, layouts.loadings),
                ("factor covariance", given.factor_covariance, layouts.factor_covariance),
                ("specific variance", given.specific_variance, layouts.specific_variance),
            )
        ]
        super().__init__(*self._parts)
        # A vendor covers many more assets than a study, so the others pass without a warning.
        self._columns = {
            part: pd.Series(match(part.names, market.assets, part.dated.what), dtype=np.intp)
            for part in (self.loadings, self.specific_variance)
        }

    @property
    def tables(self) -> list[Dated]:
        """These say when the sheets of each of its three tables arrive."""
        return [part.dated for part in self._parts]

    @property
    def first_row(self) -> int:
        """This is the first row of the prices on which all of it is known."""
        return max(table.first_row for table in self.tables)

    @cached_property
    def fingerprint(self) -> list[str]:
        """These hashes change whenever any of its estimates could."""
        return [self.name, *(part.fingerprint() for part in self._parts)]

    def sheet_numbers(self, row: int) -> list[int]:
        """Return which sheet of each table is in force on a `row`."""
        if row < self.first_row:
            last = max(self.tables, key=lambda table: table.first_row)
            raise NoAnswerError(
                f"The {last.what} is not known until {show(self._dates[last.first_row])}."
            )
        return [part.number(row) for part in self._parts]

    def unnamed(self) -> Mask:
        """Mark the assets that the loadings or the specific variances do not name on any date."""
        everything = np.arange(len(self._assets))
        return ~np.all([np.isin(everything, each) for each in self._columns.values()], axis=0)

    def unused_factors(self, row: int) -> pd.Index:
        """Return the factors that have a covariance on a `row`, but are not among the loadings."""
        return self._root(row)[0].difference(self.loadings.on(row).columns)

    def yearly(self, row: int) -> FactorCovariance:
        """Return the yearly covariance of all the assets on a `row`, with NaN where it has none."""
        loadings = self._by_asset(self.loadings, row)
        specific = self._by_asset(self.specific_variance, row).reindex(columns=["value"])["value"]
        if (negative := specific.to_numpy() < 0).any():
            raise InputError(
                f"{self.specific_variance.describe(row)} is negative for "
                f"{listing(self._assets[negative])}."
            )
        factors, root = self._root(row)
        if len(unknown := loadings.columns[loadings.fillna(0).any()].difference(factors)):
            raise InputError(
                f"{self.factor_covariance.describe(row)} lacks {listing(unknown)}, on which assets "
                f"have loadings. Its factors are {listing(factors)}."
            )
        exposures = loadings.reindex(columns=factors, fill_value=0.0).to_numpy()
        is_covered = loadings.notna().any(axis=1).to_numpy() & ~np.isnan(exposures).any(axis=1)
        return FactorCovariance(
            np.where(is_covered[:, None], exposures @ root, np.nan), specific.to_numpy()
        )

    def describe_lack(self, study: Study, row: int, columns: Indices) -> str:
        """Say that the model lacks the assets in `columns` on a `row`, and what to do about it."""
        lacks = f"The loadings or specific variances of {self.name} lack"
        if len(own := np.intersect1d(columns, study.universe.eligible(row))):
            names = self._assets[own].tolist()
            cure = f"`exclude={names!r}`" if len(names) <= 3 else "`exclude`"
            return (
                f"{lacks} {listing(names)}. Fill that in, or pass {cure}, or `members` with the "
                "dates on which the model covers each asset."
            )
        return (
            f"{lacks} {listing(self._assets[columns])}, of the `benchmark`. Fill that in, or give "
            "the benchmark as weights in assets that the model covers."
        )

    def _by_asset(self, part: Sheets, row: int) -> pd.DataFrame:
        """Return a sheet with a row for each of the prices' assets, in their order."""
        sheet, found = part.on(row, absent=0.0).dropna(how="all"), self._columns[part]
        sheet = sheet[sheet.index.isin(found.index)]
        columns = pd.Index(found.loc[sheet.index])
        if columns.has_duplicates:
            names = listing(sheet.index[columns.duplicated(keep=False)])
            raise InputError(f"{part.describe(row)} has one asset under several names: {names}.")
        return sheet.set_axis(columns).reindex(range(len(self._assets)))

    def _root(self, row: int) -> tuple[pd.Index, Matrix]:
        """Return the factors on a `row`, and a root R of their covariance, which is R R'."""
        sheet = self.factor_covariance.on(row).dropna(how="all")
        factors = sheet.index.union(sheet.columns).sort_values()
        given = sheet.reindex(index=factors, columns=factors).to_numpy()
        try:
            return factors, square_root(np.where(np.isnan(given), given.T, given), factors)
        except InputError as fault:
            what = self.factor_covariance.describe(row)
            raise InputError(f"{what} is not a covariance matrix: {fault}") from None


def square_root(matrix: Matrix, factors: pd.Index) -> Matrix:
    """Return R such that R R' is the `matrix`, which may be singular. Refuse one that has none."""

    def pair(faults: Matrix | Mask) -> str:
        return " with ".join(factors[[*divmod(faults.argmax(), len(factors))]])

    if not len(factors):
        raise InputError("it has no numbers.")
    if np.isnan(matrix).any():
        raise InputError(f"it has no entry for {pair(np.isnan(matrix))}.")
    if (negative := matrix.diagonal() < 0).any():
        raise InputError(f"the variance of {listing(factors[negative])} is negative.")
    deviations = np.sqrt(matrix.diagonal())
    scales = np.where(deviations > 0, deviations, deviations.max() or 1.0)
    correlation = matrix / np.outer(scales, scales)
    if (asymmetry := np.abs(correlation - correlation.T)).max() > _ROUNDING:
        raise InputError(
            f"it is not symmetric, as for {pair(asymmetry)}. To give one triangle, leave the "
            "other empty."
        )
    values, vectors = np.linalg.eigh((correlation + correlation.T) / 2)
    if values[0] < -_ROUNDING * values[-1]:
        raise InputError(
            "it is not positive semidefinite, so some mix of factors has a negative variance."
        )
    return scales[:, None] * vectors * np.sqrt(values.clip(0))


class ModelFeed:
    """A feed serves a factor model as it was known on each row, scaled from a year to one row."""

    def __init__(self, model: AlignedModel, study: Study) -> None:
        self.estimator, self._study = copy.copy(model), study
        self._last: tuple[list[int], FactorCovariance] | None = None

    def covariance(self, row: int, columns: Indices) -> FactorCovariance:
        """Return the covariance of the assets in `columns` on a `row`, if the model has them."""
        model, study = self.estimator, self._study
        numbers = model.sheet_numbers(row)
        if self._last is None or self._last[0] != numbers:
            self._last = numbers, model.yearly(row) * (1 / study.periods_per_year)
        estimate = self._last[1].block(columns)
        if (lacking := np.isnan(estimate.diagonal())).any():
            raise NoAnswerError(model.describe_lack(study, row, columns[lacking]))
        model.feature_names_in_ = study.market.assets[columns]
        model.keep_estimate(estimate)
        return estimate
