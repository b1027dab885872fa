from .diagnostics import select_regression as select_regression
from .engine import walk_forward as walk_forward
from .simulation import simulate as simulate
from .vetting.report import SignalReport as SignalReport
from .vetting.report import signal_report as signal_report
