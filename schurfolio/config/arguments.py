"""This module declares the arguments of `walk_forward`, `simulate` and `target_weights`."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any, TypeAlias

from annotated_types import Ge

from schurfolio.config.declared import PYTHON_ONLY, AssetNames, Declared, Flag
from schurfolio.config.loading import DATE, Progress
from schurfolio.config.settings import Bookkeeping, Settings
from schurfolio.errors import InputError

DEFAULT_ESTIMATORS = ("ledoit-wolf", "schur-lw", "nls", "online", "adaptive")
DEFAULT_WITH_BARS = (*DEFAULT_ESTIMATORS, "intraday")
DEFAULT_ALLOCATORS = ("hrp", "schur:gamma=0.5", "min-variance")
DEFAULT_ALLOCATOR, FIXED = "min-variance", "fixed"
_ESTIMATOR = Flag("SPEC", ("-e", "--estimator"), repeats=True)
_ALLOCATOR = Flag("SPEC", ("-a", "--allocator"), repeats=True)

Prices: TypeAlias = Annotated[
    Any,
    PYTHON_ONLY,
    "Dates by assets, NaN where there is no price: a pandas DataFrame, a Polars one with a column "
    "of dates, or `Quotes`.",
]
Baseline: TypeAlias = Annotated[
    Any,
    Flag("'ESTIMATOR | ALLOCATOR'"),
    "The strategy to test the others against; by default ledoit-wolf | min-variance, or the first.",
]
Vary: TypeAlias = Annotated[
    Mapping[str, Any],
    Flag("NAME=A/B"),
    "The values to try of any settings or constraints, in every combination. On the command line, "
    "slashes in a flag say the same: --window 126/252.",
]


def default_allocators(has_mix: bool) -> tuple[str, ...]:
    """Return the allocators of a run that names none. A mix is compared with the usual ones."""
    return (FIXED,) * has_mix + DEFAULT_ALLOCATORS


def _fill_in_allocator(call: Settings, name: str, default: Any) -> None:
    """Fill in the default allocator if none is named, with `max_weight="auto"` if no cap is either.

    Without a cap, the least risky portfolio is often a single thinly traded asset.
    """
    if getattr(call, name) is None:
        vars(call)[name] = default
        if call.constraints.max_weight is None:
            vars(call)["constraints"] = call.constraints.completed(max_weight="auto")


class WalkForwardArguments(Settings):
    """This class declares the arguments of `walk_forward`."""

    prices: Prices = field(kw_only=False)
    estimators: Annotated[
        Any, _ESTIMATOR, "Specs such as nls or ew:halflife=60, or objects; one or several."
    ] = field(default=DEFAULT_ESTIMATORS, kw_only=False)
    allocators: Annotated[
        Any,
        _ALLOCATOR,
        "Specs such as hrp or schur:gamma=0.5/0.9, objects, or rules of your own. By default "
        f"{', '.join(DEFAULT_ALLOCATORS)}, with a cap on each weight.",
    ] = field(default=None, kw_only=False)
    vary: Vary = field(default_factory=dict)
    baseline: Baseline = None
    jobs: Annotated[int | None, Ge(1), "Cores to use; by default all. It changes no result."] = None
    scheduler: Annotated[Any, Flag("ADDRESS"), "A dask scheduler or Client to run on."] = None
    checkpoints: Annotated[
        Any, PYTHON_ONLY, "A folder for finished tasks, from which an interrupted call goes on."
    ] = None
    progress: Annotated[
        Progress,
        PYTHON_ONLY,
        "Called with the number of estimates done, and their total. By default a notebook shows a "
        "bar.",
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _fill_in_allocator(self, "allocators", default_allocators(bool(self.mix)))


class SimulateArguments(Bookkeeping):
    """This class declares the arguments of `simulate`."""

    prices: Prices = field(kw_only=False)
    targets: Annotated[
        Any,
        Flag("FILE", repeats=True),
        "Your own weights by decision date and asset, as fractions: tables or files.",
    ] = field(kw_only=False)
    window: Annotated[
        int | None,
        Ge(2),
        "The history that an asset needs to count in equal weights, as in a backtest. By default "
        "252 rows, or as many as come before the first decision.",
    ] = None
    vary: Vary = field(default_factory=dict)
    baseline: Baseline = None


class Latest(Declared):
    """These settings say which row of the prices stands for today, and how far it is believed."""

    as_of: Annotated[Any, DATE, "The date to take for today; by default the last full row."] = None
    allow_stale: Annotated[
        bool, "Accept prices, and tables such as a signal, that are out of date."
    ] = False
    confirm_prices: Annotated[
        AssetNames,
        Flag(names=("--confirm-price",)),
        "Assets whose last price is right, however far it jumped.",
    ] = ()


class TargetArguments(Latest, Settings):
    """This class declares the arguments of `target_weights`."""

    prices: Prices = field(kw_only=False)
    estimator: Annotated[
        Any, _ESTIMATOR, "A spec or an object; by default adaptive, or intraday with finer bars."
    ] = field(default=None, kw_only=False)
    allocator: Annotated[
        Any,
        _ALLOCATOR,
        f"A spec such as hrp, an object, or a rule. By default {DEFAULT_ALLOCATOR}, with a cap on "
        "each weight.",
    ] = field(default=None, kw_only=False)
    targets: Annotated[
        Any,
        Flag("FILE", reader="load_weights"),
        "Your own weights, in place of a strategy's: by asset, or a table by date, of which the "
        "latest row counts.",
    ] = None
    account: Annotated[
        Any, PYTHON_ONLY, "The `Account` that trades start from; by default a backtest's book."
    ] = None
    hold: Annotated[
        AssetNames, "Assets never to trade. They count in the account's value, risk and limits."
    ] = ()
    leave_cash: Annotated[
        float,
        Ge(0),
        "Money that must be left after the orders and their costs: a withdrawal, or a margin.",
    ] = 0.0
    if_due: Annotated[
        Any,
        PYTHON_ONLY,
        "The path of a file of orders. Raise `NotDueError` unless a scheduled decision has come "
        "since the orders that were last written there.",
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_given = self.targets is not None
        if is_given and (self.mix or self.allocator is not None):
            raise InputError("`targets` are taken as they are, so name no allocator or `mix`.")
        _fill_in_allocator(self, "allocator", FIXED if is_given or self.mix else DEFAULT_ALLOCATOR)
        for name in ("hold", "leave_cash"):
            if getattr(self, name) and self.account is None:
                raise InputError(f"`{name}` needs an account: its holdings, its cash, or both.")
