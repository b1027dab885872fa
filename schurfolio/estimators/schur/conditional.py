"""This module writes a Gaussian as a chain of block conditionals, and damps their coupling."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dsygvd, dtrtri

from schurfolio.errors import NoAnswerError, require_choice, require_number
from schurfolio.estimators.sample import Standardised, standardise
from schurfolio.estimators.schur.blocks import BlockEstimator, shrunk_correlation
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.linalg import factorise

_GAMMAS = np.linspace(0, 1, 21)
_TIE_DECIMALS = 10  # log likelihoods that agree this far tie, and the least gamma wins


def reliability(rows: float, rho_squared: float) -> float:
    """Return the optimal damping of a coupling, from Cotton, "Schur Covariance Evaluation".

    Parameters
    ----------
    rows
        n, the number of rows that the coupling was estimated from.
    rho_squared
        The coupling's R^2, from 0 to 1.

    Returns
    -------
    float
        (n - 2) R^2 / ((n - 2) R^2 + 1 - R^2).
    """
    require_number("rho_squared", rho_squared, 0, 1)
    require_number("rows", rows, 2)
    signal = (rows - 2) * rho_squared
    return signal / (signal + 1 - rho_squared) if signal else 0.0


class BlockChain:
    """A block chain models each block of assets conditionally on the blocks before it.

    Block k, given the earlier ones, has mean gamma H x and covariance S_k(gamma). H regresses each
    block on those before it, and S_k(gamma) = (1 - gamma) R_kk + gamma S_k lies between the block's
    own covariance and its Schur complement.
    """

    def __init__(self, covariance: Matrix, labels: Indices) -> None:
        self._order = np.argsort(labels, kind="stable")
        self._sorted = covariance[np.ix_(self._order, self._order)]
        edges = np.cumsum([0, *np.bincount(labels)])
        self._blocks = [slice(a, b) for a, b in pairwise(edges) if b > a]
        factor = self._sorted.copy()
        if not factorise(factor):
            raise NoAnswerError("The covariance is singular, so it has no likelihood.")
        factor = np.triu(factor).T
        inverse, self._regression = dtrtri(factor, lower=True)[0], np.zeros_like(factor)
        self._complements = [factor[k, k] @ factor[k, k].T for k in self._blocks]
        for k in self._blocks[1:]:
            self._regression[k, : k.start] = -factor[k, k] @ inverse[k, : k.start]

    def log_likelihoods(self, rows: Matrix, gammas: Vector) -> Vector:
        """Return the mean log density of rows with mean zero, at each gamma."""
        x = rows[:, self._order]
        predicted = x @ self._regression.T
        total = np.full(len(gammas), x.shape[1] * np.log(2 * np.pi))
        for k, complement in zip(self._blocks, self._complements, strict=True):
            # One basis makes S_k(gamma) diagonal for every gamma.
            shares, basis, _ = dsygvd(complement, self._sorted[k, k])
            a, b, g = x[:, k] @ basis, predicted[:, k] @ basis, gammas[:, None]
            aa, ab, bb = ((u * v).sum(axis=0) / len(x) for u, v in ((a, a), (a, b), (b, b)))
            variances = 1 - g + g * shares
            total += ((aa - g * (2 * ab - g * bb)) / variances + np.log(variances)).sum(axis=1)
            total += np.linalg.slogdet(self._sorted[k, k])[1]
        return -total / 2

    def covariance(self, gamma: float) -> Matrix:
        """Return the covariance that the chain implies at `gamma`, in the assets' order."""
        root = np.zeros_like(self._sorted)
        for k, complement in zip(self._blocks, self._complements, strict=True):
            root[k] = gamma * self._regression[k, : k.start] @ root[: k.start]
            root[k, k] = np.linalg.cholesky((1 - gamma) * self._sorted[k, k] + gamma * complement)
        root = root[np.argsort(self._order)]
        return root @ root.T


@dataclass(eq=False)
class SchurConditional(BlockEstimator):
    """Regresses each cluster on the earlier ones, and damps the regression by gamma.

    This is the structured damping of Cotton, "Schur Covariance Evaluation", applied to the shrunk
    correlations.

    Parameters
    ----------
    gamma
        The coupling kept: a number from 0 to 1, "closed" for the `reliability` formula, or
        "fitted" to the pseudo-likelihood of the last quarter of the rows.

    Attributes
    ----------
    gamma_ : float
        The value that was used.
    """

    gamma: float | str = "fitted"

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.gamma, str):
            require_choice("gamma", self.gamma, ("fitted", "closed"))
        else:
            require_number("gamma", self.gamma, 0, 1)

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        if self.gamma == "closed":
            across = sample.correlation[self.blocks_[:, None] != self.blocks_]
            rho_squared = min(np.sum(across**2) / max(len(across), 1), 1)
            self.gamma_ = reliability(len(sample.z), rho_squared)
        elif self.gamma == "fitted":
            train, test = np.split(sample.z, [len(sample.z) * 3 // 4])
            if len(train) < 3:
                raise NoAnswerError("Fitting gamma takes at least 4 rows.")
            chain = BlockChain(shrunk_correlation(standardise(train)), self.blocks_)
            likelihoods = chain.log_likelihoods(test, _GAMMAS).round(_TIE_DECIMALS)
            self.gamma_ = float(_GAMMAS[likelihoods.argmax()])
        else:
            self.gamma_ = float(self.gamma)
        return BlockChain(shrunk, self.blocks_).covariance(self.gamma_)
