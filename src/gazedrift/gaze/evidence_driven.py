"""The rival account, in which the evidence moves gaze."""

from dataclasses import dataclass, field
from numbers import Real

from gazedrift.data.data import Data
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError
from gazedrift.gaze.processes import Empirical, GazeProcess
from gazedrift.kernels.gaze_tables import GazeTables

_STRONGEST = 20


@dataclass(frozen=True, kw_only=True)
class EvidenceDriven:
    """Gaze that stays on an option that leads, and leaves one that trails. Use with theta = 1.

    Each fixation is drawn from `base`, and its time then runs at exp(-strength * lead), where the
    lead is that of the option being looked at over its best rival. The hazard of leaving it is
    multiplied by as much.

    Args:
        strength: From 0, which gives the base process, to 20.
        base: Where gaze goes, and how long it stays while the lead is 0.
    """

    strength: float
    base: GazeProcess = field(default_factory=Empirical)

    def __post_init__(self) -> None:
        if not isinstance(self.strength, Real) or not 0 <= self.strength <= _STRONGEST:
            raise InputError(f"strength must be from 0 to {_STRONGEST}, not {self.strength!r}.")
        if isinstance(self.base, type) or not hasattr(self.base, "tables"):
            raise InputError(f"base needs a process such as Empirical(), not {self.base!r:.60}.")

    def tables(self, data: Data, trials: TrialArrays) -> GazeTables:
        return self.base.tables(data, trials)._replace(strength=float(self.strength))
