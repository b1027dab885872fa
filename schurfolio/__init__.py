"""Which covariance estimator and allocator give the least risk out of sample?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from schurfolio.version import __version__ as __version__

if TYPE_CHECKING:
    from schurfolio.analysis import Result, confidence_set, load_result, variance_test
    from schurfolio.backtest import simulate, walk_forward
    from schurfolio.data import Quotes, audit, load_prices, load_quotes, simulated_market
    from schurfolio.errors import InputError, NoAnswerError, SchurfolioError
    from schurfolio.estimators import estimator
    from schurfolio.strategies import Constraints, Snapshot, allocator
    from schurfolio.trading import Account, plan_orders, save_trading_files, target_weights

__all__ = [
    "Account",
    "Constraints",
    "InputError",
    "NoAnswerError",
    "Quotes",
    "Result",
    "SchurfolioError",
    "Snapshot",
    "allocator",
    "audit",
    "confidence_set",
    "estimator",
    "load_prices",
    "load_quotes",
    "load_result",
    "plan_orders",
    "save_trading_files",
    "simulate",
    "simulated_market",
    "target_weights",
    "variance_test",
    "walk_forward",
]

_PACKAGES = ("errors", "data", "estimators", "strategies", "analysis", "backtest", "trading")


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `schurfolio --help` waits for neither pandas nor numba.
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        packages = map(__getattr__, _PACKAGES)
        return next(getattr(package, name) for package in packages if hasattr(package, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
