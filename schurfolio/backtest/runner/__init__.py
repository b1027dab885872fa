"""Running a backtest as tasks: on threads or a cluster, resumably, and within memory."""
