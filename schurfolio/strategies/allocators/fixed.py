"""This allocator holds the weights that it is given."""

from dataclasses import dataclass

from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import Region

NEEDS_MIX = "fixed holds the weights of `mix`. Pass it, as in mix={'SPY': 0.6, 'AGG': 0.4}."


@dataclass(eq=False)
class Fixed(Allocator):
    """The weights of `mix`, such as 60/40, whatever the screens say of its assets."""

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        if now.inputs.mix is None:
            raise InputError(NEEDS_MIX)
        return project(now.inputs.mix, now.risk, region)
