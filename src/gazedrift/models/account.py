"""What a model of choices and gaze tells the report about itself."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gazedrift.data.data import Data


class Account(NamedTuple):
    name: str  # short enough for a legend
    title: str  # completes "We fitted"
    method: str  # sentences on the model and its likelihood
    simulated_gaze: str  # a sentence; {groups} stands for those of the fit
    citations: list[str]  # besides the two papers on the aDDM
    gaze_parameters: list[str]
    no_bias: dict[str, float]  # at which gaze does nothing; empty if that is not known
    gaze_forms: Mapping[str, Any]  # by name, the same model with each form of gaze bias
    # For a model that takes the gaze shares as given: data in the form in which it sees them.
    as_shares: Callable[[Data], Data] | None = None
