"""The options of a fit's other intervals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

import gazedrift as gd
from gazedrift.cli.options import Cluster, Seed, progress_bar
from gazedrift.cli.results import show_early

INTERVALS = "intervals.csv"


@Parameter(name="*", group="Intervals")
@dataclass(frozen=True, kw_only=True)
class Intervals:
    intervals: Literal["profile", "bootstrap"] | None = None
    """Also find intervals of this kind, and write them to intervals.csv in `--out`."""
    repeats: Annotated[int, Parameter(validator=validators.Number(gte=2))] = 1000
    """How many fits the bootstrap makes."""
    seed: Seed = None
    """Makes the bootstrap repeatable."""
    checkpoint: Path | None = None
    """A folder from which an interrupted bootstrap goes on."""

    def show(self, fit: "gd.Fit", folder: Path | None, cluster: Cluster) -> None:
        from gazedrift.inference.result import as_text
        from gazedrift.output import write_table

        if self.intervals is None:
            return
        with cluster.client() as client, progress_bar("Finding intervals") as progress:
            if self.intervals == "profile":
                table = fit.profile(client=client, progress=progress)
            else:
                table = fit.bootstrap(self.repeats, self.seed, self.checkpoint, client, progress)
        if folder:
            write_table(folder / INTERVALS, table)
        show_early(f"\n95% {self.intervals} intervals:\n{as_text(table.dropna(axis=1, how='all'))}")
