"""What a run found: its tables, their storage, their significance, and the report."""

from schurfolio.analysis.result import Result, load_result
from schurfolio.analysis.significance import confidence_set, variance_test
from schurfolio.analysis.whitening import select_regression

__all__ = ["Result", "confidence_set", "load_result", "select_regression", "variance_test"]
