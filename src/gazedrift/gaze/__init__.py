"""Gaze processes: where simulated people look, and for how long."""

from gazedrift.gaze.evidence_driven import EvidenceDriven
from gazedrift.gaze.processes import Empirical, Fixed, GazeProcess, Stated

__all__ = ["NAMED", "Empirical", "EvidenceDriven", "Fixed", "GazeProcess", "Stated"]

NAMED: dict[str, GazeProcess] = {
    "corrected": Empirical(),
    "paper": Empirical(censoring=False),
    "random": Empirical(order="random"),
    "alternating": Empirical(order="alternating"),
    "observed": Fixed(),
}
