"""The studies of a recovery: which there are, and how one is run."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans
from gazedrift.errors import LimitError
from gazedrift.inference.estimation import UNDETERMINED
from gazedrift.inference.fit_groups import information_criteria
from gazedrift.inference.fitting import fit
from gazedrift.inference.recovery.targets import (
    FAILED,
    MEAN,
    PERSON,
    POOLED,
    Found,
    Target,
    found_in,
    over_people,
    true_values,
)
from gazedrift.inference.recovery.world import Size, Study, World
from gazedrift.inference.result import Fit
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Repeatable

STUDY = ["candidate", "motor", "people", "trials", "study"]
NUMBERS = ["level", *Target._fields, "truth", *Found._fields]
CRITERIA = ["fitted", "loglik", "aic", "bic", "converged"]


class Scenario(NamedTuple):
    """One kind of study. With `motor`, there is no gaze bias but a look after deciding."""

    candidate: str
    size: Size
    motor: float | None = None
    simulator: Repeatable | None = None


class Studies:
    """All that the studies share. Piece i is study i // n of scenario i % n."""

    def __init__(
        self,
        worlds: Mapping[str, World],
        scenarios: Sequence[Scenario],
        by: tuple[str, ...],
        counted: Booleans | None,
    ) -> None:
        self.worlds, self.scenarios, self.by, self.counted = worlds, scenarios, by, counted
        first = next(iter(worlds.values()))
        factors = [name for w in worlds.values() for d in w.designs.values() for name in d.levels]
        groups = first.of_people([n for n in dict.fromkeys([*by, *factors]) if n != "subject"])
        people = first.pilot.trials.iloc[[rows[0] for rows in first.rows_of]]
        self.strata = np.zeros(len(people), np.int64)
        if groups:
            self.strata[:] = people.groupby(groups, observed=True).ngroup()
        self.people, self.trials = len(people), round(len(first.person) / len(people))
        # Means and pooled values aim at the population, whoever is drawn from it.
        self.population = {
            name: over_people(
                true_values(world, world.pilot.trials, world.expected(), by, world.free_in)
            )
            for name, world in worlds.items()
        }

    def run(self, seed: int, piece: int) -> pd.DataFrame:
        """Rows of estimates, and then one for each candidate that competed."""
        number, which = divmod(piece, len(self.scenarios))
        name, size, motor, simulator = self.scenarios[which]
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(which, number)))
        held = None if motor is None else self.worlds[name].unbiased
        study = self.worlds[name].study(size, self.strata, rng, simulator, held)
        rivals = list(self.worlds) if motor is None and len(self.worlds) > 1 else []
        fits = {each: self._fit(self.worlds[each], study) for each in rivals or [name]}
        people = size.people or self.people
        rows = self._estimates(name, study, fits[name], people, held)
        rows += [{"fitted": each, **_criteria(fits[each])} for each in rivals]
        labels = name, np.nan if motor is None else motor, people, size.trials or self.trials
        shared = dict(zip(STUDY, (*labels, number + 1), strict=True))
        columns = [*STUDY, *NUMBERS, *CRITERIA * (len(self.worlds) > 1)]
        return pd.DataFrame([shared | row for row in rows], columns=columns)

    def _fit(self, world: World, study: Study) -> Fit | None:
        own = world.candidate
        try:
            return fit(
                own.model, study.data, by=self.by, fix=at_rows(world.fixed, study.rows),
                formulas=world.formulas, priors=own.priors, starts=own.starts, check=False,
                trials=None if self.counted is None else self.counted[study.rows],
            )  # fmt: skip
        except LimitError:
            return None

    def _estimates(
        self,
        name: str,
        study: Study,
        fitted: Fit | None,
        people: int,
        held: Mapping[str, float] | None,
    ) -> list[dict[str, Any]]:
        levels, personal = {}, "subject" in self.by
        if personal or people == 1:
            levels[PERSON] = true_values(self.worlds[name], study.data.trials, study.truth, self.by)
        if people > 1:
            levels[MEAN if personal else POOLED] = self.population[name]
        found = found_in(fitted) if fitted else {}
        if PERSON in levels:  # a fitted person has no row for a parameter that does not apply
            known = {target.subject for target in found}
            own = levels[PERSON].items()
            levels[PERSON] = {k: x for k, x in own if k in found or k.subject not in known}
        lacking = Found(status=UNDETERMINED if fitted else FAILED)
        return [
            {"level": level, **target._asdict(), "truth": held[target.parameter] if held else truth}
            | found.get(target, lacking)._asdict()
            for level, truths in levels.items()
            for target, truth in truths.items()
            if not held or (target.parameter in held and not target.contrast)
        ]


def _criteria(fitted: Fit | None) -> dict[str, float]:
    if fitted is None:
        return {"converged": 0.0}
    converged = float(fitted.converged)
    return {
        "loglik": fitted.loglik,
        **information_criteria(fitted, fitted.groups["parameters"].to_numpy()),
        "converged": converged,
    }
