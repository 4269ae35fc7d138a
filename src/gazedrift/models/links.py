"""The scales on which effects add up and people vary."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from gazedrift.arrays import Floats


class Link(NamedTuple):
    """A parameter's scale, and what is plausible on it before any choice is seen."""

    kind: Literal["identity", "log", "logit"] = "identity"
    typical: float = 0.0  # on the natural scale
    sd: float = 1.0  # around that, on the link's scale
    low: float = 0.0  # the ends of a logit
    high: float = 1.0

    @property
    def ends(self) -> tuple[float, float]:
        if self.kind == "logit":
            return self.low, self.high
        return 0 if self.kind == "log" else -np.inf, np.inf

    def of(self, natural: Floats | float) -> Floats:
        if self.kind == "logit":
            return logit((np.asarray(natural) - self.low) / (self.high - self.low))
        return np.log(natural) if self.kind == "log" else np.asarray(natural)

    def natural(self, linked: Floats) -> Floats:
        if self.kind == "logit":
            return self.low + (self.high - self.low) * expit(linked)
        return np.exp(np.minimum(linked, 60)) if self.kind == "log" else linked

    def slope(self, natural: Floats) -> Floats:
        """Of the natural value in the linked one."""
        if self.kind == "logit":
            return (natural - self.low) * (self.high - natural) / (self.high - self.low)
        return natural if self.kind == "log" else np.ones_like(natural)
