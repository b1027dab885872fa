"""This script compiles the largest kernels into the cache, while `warm_up` compiles the others.

Its arguments name them. The first run waits for it, so it imports and compiles nothing else.
"""

import gc
import sys

import numpy as np


def compile_solver() -> None:
    """Compile the active-set method, by solving for two assets."""
    from schurfolio.numerics.quadratic_form import QuadraticForm
    from schurfolio.strategies.solvers import active_set
    from schurfolio.strategies.solvers.region import plain_region

    zeros, programme = np.zeros(2), plain_region(2, long_only=True).programme
    form = QuadraticForm(np.eye(2))
    active_set.minimise(form, zeros, programme, zeros, 1, active_set.NOTHING_FACTORISED)


def compile_books() -> None:
    """Compile the bookkeeping, by holding two assets for one row."""
    from schurfolio.accounting.books import Book
    from schurfolio.accounting.schedule import CostSchedule
    from schurfolio.numerics.arrays import frozen

    ones, nothing = np.ones((1, 2)), np.zeros(2)
    rates = CostSchedule(0 * ones, 0 * ones, 0.0, 0 * ones, nothing, nothing, 0.0)
    Book(frozen(np.ones((2, 2))), np.zeros(1, np.intp), ones / 2, None, rates).close()


if __name__ == "__main__":
    gc.disable()
    for part in sys.argv[1:]:
        {"solver": compile_solver, "books": compile_books}[part]()
    gc.freeze()  # so that it exits at once
