"""Sends each trial to the kernel for its number of options."""

from dataclasses import dataclass

import numpy as np

from gazedrift.arrays import Booleans, Floats, Integers, ragged_rows
from gazedrift.kernels import three_options, two_options
from gazedrift.kernels.paths import Paths, Process
from gazedrift.kernels.threads import in_pieces

MOST_OPTIONS = 3


@dataclass(frozen=True, eq=False)
class FirstPassage:
    """The density of each trial's choice at its decision time, as a function of a `Process`."""

    pairs: Paths
    triples: Paths
    fineness: float
    arms: float

    @classmethod
    def of(
        cls,
        offered: Booleans,
        choice: Integers,
        first: Integers,
        region: Integers,
        duration: Floats,
        fineness: float = 1.0,
        arms: float = 1.0,
    ) -> "FirstPassage":
        """Pack trials whose fixations lie between `first[i]` and `first[i + 1]`."""

        def paths(size: int) -> Paths:
            trials = np.flatnonzero((offered.sum(axis=1) == size) & (np.diff(first) > 0))
            bounds, fixations = ragged_rows(first, trials)
            if size == 2 and len(trials):
                trials = trials[two_options.batch_order(bounds, duration[fixations])]
                bounds, fixations = ragged_rows(first, trials)
            rivals = offered[trials]
            rivals[np.arange(len(trials)), choice[trials]] = False
            options = np.column_stack([choice[trials], np.nonzero(rivals)[1].reshape(-1, size - 1)])
            return Paths(
                trials,
                np.ascontiguousarray(options),
                bounds,
                region[fixations],
                duration[fixations],
            )

        return cls(paths(2), paths(3), float(fineness), float(arms))

    def __call__(self, process: Process, gradient: bool = False) -> tuple[Floats, Process]:
        """Return log densities per ms, and their gradients if asked for.

        A trial with no fixation gets 0. If any gets NaN, it is beyond the lattice's limits,
        and the others may not have been computed.
        """
        process = Process(*(np.require(part, np.float64, ["C", "W"]) for part in process))
        result = np.zeros(len(process.sigma))
        rows = len(result) if gradient else 0
        slopes = Process(*(np.zeros((rows, *part.shape[1:])) for part in process))

        def pairs(begin: int, end: int) -> bool:
            two_options.log_densities(self.pairs, process, begin, end, result, slopes)
            return True

        def triples(begin: int, end: int) -> bool:
            three_options.log_densities(
                self.triples, process, begin, end, result, slopes, self.fineness, self.arms
            )
            return not np.isnan(result[self.triples.trial[begin:end]]).any()

        if len(self.pairs.trial):
            in_pieces(pairs, len(self.pairs.trial), smallest=768, largest=4096)
        if len(self.triples.trial):
            in_pieces(triples, len(self.triples.trial), smallest=8, largest=32)
        return result, slopes
