"""This package runs a backtest as tasks, locally or on a cluster, with checkpoints."""
