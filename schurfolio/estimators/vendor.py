"""A vendor's factor model is given, not estimated. `backtest/model/` reads its tables."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from schurfolio.errors import InputError, listing
from schurfolio.estimators.base import WindowEstimator
from schurfolio.numerics.arrays import Matrix

_TABLES = ("loadings", "factor_covariance", "specific_variance")


@dataclass(eq=False)
class FactorModel(WindowEstimator):
    """A vendor's risk model, B F B' + diag(specific), which stands in for an estimator.

    Each table is a pandas or Polars frame, or a file. Each may go by dates of its own: in a column
    or a level of its index, or as the keys of a mapping to frames. Assets and factors are matched
    by label. Variances are yearly, and of returns as fractions, so 0.04 is a volatility of 20%.

    Parameters
    ----------
    loadings
        B, as assets by factors, or as rows of asset, factor and value. A factor that is absent
        from an asset's rows is 0.
    factor_covariance
        F, as factors by factors, or as rows of factor1, factor2 and value. One triangle is enough.
    specific_variance
        The variance that the factors leave: by asset, or as dates by assets.
    """

    loadings: Any
    factor_covariance: Any
    specific_variance: Any
    window: None = field(default=None, init=False, repr=False)  # it reads no returns

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TABLES}

    @classmethod
    def from_folder(cls, folder: str | PathLike[str]) -> Self:
        """Return the model whose files are in a folder, as the spec `model:FOLDER` does.

        Parameters
        ----------
        folder
            It holds loadings.*, factor_covariance.* and specific_variance.*, such as CSV or
            Parquet files. They are read afresh by each run.
        """
        path = Path(folder).expanduser()
        needed = f"a folder with {listing(f'{name}.csv' for name in _TABLES)} (or .parquet)"
        if not str(folder) or not path.is_dir():
            raise InputError(f"model:FOLDER needs {needed}, and {str(folder)!r} is no folder.")
        files = []
        for name in _TABLES:
            if len(found := sorted(path.glob(f"{name}.*"))) != 1:
                has = f"{listing(file.name for file in found)}: keep one" if found else f"no {name}"
                raise InputError(f"model:FOLDER needs {needed}, and {folder} has {has}.")
            files += found
        return cls(*files)

    def is_factored(self, assets: int) -> bool:
        return True

    def estimate(self, returns: Matrix) -> Matrix:
        raise InputError(
            "A FactorModel is not fitted to returns, and cannot be a part of another estimator. "
            "Pass it by itself to walk_forward or target_weights."
        )
