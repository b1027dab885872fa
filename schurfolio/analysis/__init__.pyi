from .loading import load_result as load_result
from .result import Result as Result
from .statistics.significance import confidence_set as confidence_set
from .statistics.significance import variance_test as variance_test
from .statistics.whitening import select_regression as select_regression
