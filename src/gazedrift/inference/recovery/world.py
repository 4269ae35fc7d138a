"""A world in which the truth is known, and from which studies are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss

from gazedrift.arrays import Booleans, Floats, Integers, boundaries, members, owners
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, listed, unknown_name
from gazedrift.inference.formulas import Design
from gazedrift.inference.recovery.candidates import Candidate
from gazedrift.inference.shared_terms import AsWritten, completed
from gazedrift.models.glam import GLAM
from gazedrift.models.links import Link
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Checked, Repeatable, Watched
from gazedrift.models.verbs import require_model, to_fit

UNBIASED = {"theta": 1.0, "bonus": 0.0, "gamma": 1.0}
_ZERO_UNLESS_GIVEN = ("lapse", "bias")


class Size(NamedTuple):
    """None keeps the design's own."""

    people: int | None
    trials: int | None


class Study(NamedTuple):
    data: Recording
    rows: Integers  # each trial's in the design
    truth: Checked


class World:
    """A candidate on a design. All is checked here, before any study is run."""

    def __init__(self, candidate: Candidate, design: Any, gaze: Any, non_decision: Any) -> None:
        require_model(candidate.model)
        given = candidate.truth
        self.simulator = candidate.model.simulator(design, given, 1, 0, gaze, non_decision)
        self.pilot = self.simulator.run(range(1))
        # The simulations must have the settings that the fits will take from them.
        model, likelihood = to_fit(candidate.model, self.pilot)
        if model != candidate.model:
            self.simulator = model.simulator(design, given, 1, 0, gaze, non_decision)
        self.candidate = replace(candidate, model=model)
        self.params = likelihood.check(given)
        self.fixed = likelihood.check(candidate.fix or {}, complete=False)
        self.links = {search.name: search.link for search in likelihood.searches({})}
        self._likelihood = likelihood
        self.free = [search.name for search in likelihood.searches(self.fixed)]
        for name in _ZERO_UNLESS_GIVEN:
            if name in self.free:
                self.params.setdefault(name, np.zeros(()))
        self.between = self._between(candidate.between)
        formulas = completed(candidate.formulas, self.free, self.fixed, self.pilot.trials)
        self.formulas = AsWritten(formula.text for formula in formulas.values())
        # Nobody asked for the contrasts of a lapse that only shares another parameter's terms.
        self.incidental = {"lapse"} if len(formulas) > 1 else set()
        designs = {name: Design(formula, self.pilot.trials) for name, formula in formulas.items()}
        self.designs = {name: each for name, each in designs.items() if each.variables}
        self.person = pd.factorize(self.pilot.trials["subject"])[0]
        self.rows_of = members(self.person)

    def free_in(self, rows: Any) -> list[str]:
        """Some trials lack a parameter, as those without colours lack v."""
        rows = np.asarray(rows)
        return [
            each.name for each in self._likelihood.take(rows).searches(at_rows(self.fixed, rows))
        ]

    def of_people(self, columns: Sequence[str]) -> list[str]:
        """Those of the columns that never change within a person."""
        grouped = self.pilot.trials.groupby(self.person)
        return [name for name in columns if (grouped[name].nunique() <= 1).all()]

    @cached_property
    def personal(self) -> list[str]:
        """The parameters whose given values differ between people more than their formulas say."""
        names = []
        for name, values in self.params.items():
            if values.ndim:
                linked = values
                x: Floats = np.ones((len(values), 1))
                if name in self.designs:
                    linked = on_link(self.links[name], values)
                    x = self.designs[name].columns(self.pilot.trials)[0]
                rest = linked - x @ np.linalg.lstsq(x, linked)[0]
                means = np.bincount(self.person, rest) / np.bincount(self.person)
                names += [name] * bool(np.ptp(means) > 1e-9 * np.abs(linked).max())
        return names

    @property
    def misfixed(self) -> list[str]:
        """The parameters that fits hold at other values than the true ones."""
        return [
            name
            for name, held in self.fixed.items()
            if name in self.between or not np.allclose(held, self.params.get(name, held), atol=0)
        ]

    @property
    def unbiased(self) -> dict[str, float]:
        """The estimated parameters of gaze, at the values at which it does nothing."""
        # In an aDDM, a gamma is one of a user's own rule.
        names = ["gamma"] if isinstance(self.candidate.model, GLAM) else ["theta", "bonus"]
        return {name: UNBIASED[name] for name in names if name in self.free}

    @property
    def people_differ(self) -> bool:
        return bool(self.between or self.personal)

    def described(self, name: str) -> str:
        def value(x: Floats) -> str:
            return f"from {x.min():.3g} to {x.max():.3g}" if np.ptp(x) else f"= {x.max():.3g}"

        parts = {
            "The truth": [f"{key} {value(x)}" for key, x in self.params.items()],
            "SDs over people": [
                f"{sd:g} for {key} ({self.links[key].kind} scale)"
                for key, sd in self.between.items()
            ],
            "Fits hold": [f"{key} {value(x)}" for key, x in self.fixed.items()],
            "Formulas": [design.formula.text for design in self.designs.values()],
            "Priors on": list(self.candidate.priors or ()),
        }
        model = self.candidate.model
        motor = isinstance(model, Watched) and model.motor
        title = (
            f"{name}: " * bool(name) + type(model).__name__ + f", motor = {motor:g}" * bool(motor)
        )
        return " ".join([f"{title}.", *(f"{k}: {listed(v)}." for k, v in parts.items() if v)])

    def expected(self) -> Checked:
        """Each trial's value on average over all the people who might be drawn."""
        nodes, weights = hermegauss(40)
        means = dict(self.params)
        for name, sd in self.between.items():
            link = self.links[name]
            values = link.natural(link.of(means[name])[..., None] + sd * nodes)
            means[name] = np.asarray(values @ weights / weights.sum())
        return means

    def study(
        self,
        size: Size,
        strata: Integers,
        rng: np.random.Generator,
        simulator: Repeatable | None = None,
        held: Mapping[str, float] | None = None,
    ) -> Study:
        """`strata` numbers each person's group. What is `held` is the same for everyone."""
        simulator = simulator or self.simulator
        rows: Integers = np.arange(len(self.person))
        person: Integers = self.person
        if size != (None, None):
            people = range(len(strata)) if size.people is None else _drawn(strata, size.people, rng)
            own = [self.rows_of[each] for each in people]
            own = [simulator.pick(each, size.trials or len(each), rng) for each in own]
            rows, person = np.concatenate(own), owners(boundaries(np.array([*map(len, own)])))
            simulator = simulator.of_trials(rows, person)
        truth = at_rows(self.params, rows)
        for name, sd in self.between.items():
            link, effects = self.links[name], rng.normal(0, sd, person.max() + 1)
            truth[name] = link.natural(link.of(truth[name]) + effects[person])
        truth |= {name: np.asarray(float(value)) for name, value in (held or {}).items()}
        return Study(simulator.at(truth, int(rng.integers(2**32))).run(range(1)), rows, truth)

    def _between(self, given: Mapping[str, float] | None) -> dict[str, float]:
        if not isinstance(given, Mapping | None):
            raise InputError('Give between as SDs by name, such as {"theta": 0.2}.')
        for name, sd in (given or {}).items():
            if name not in (known := [each for each in self.links if each in self.params]):
                raise unknown_name("parameter to vary", name, known)
            link = self.links[name]
            if not isinstance(sd, Real) or not 0 <= float(sd) <= 5:
                raise InputError(
                    f"between takes an SD from 0 to 5, on the {link.kind} scale for {name}, "
                    f"not {sd!r}."
                )
            if sd and not _inside(link, self.params[name]).all():
                raise InputError(
                    f"{name} varies on the {link.kind} scale, so its true value must lie strictly "
                    "between {:g} and {:g}. Change it, or leave it out of between.".format(
                        *link.ends
                    )
                )
        return {name: float(sd) for name, sd in (given or {}).items() if sd}


def on_link(link: Link, values: Floats) -> Floats:
    """Finite even for a value at a limit."""
    return link.of(np.clip(values, link.ends[0] + 1e-12, link.ends[1] - 1e-12))


def _inside(link: Link, values: Floats) -> Booleans:
    return (link.ends[0] < values) & (values < link.ends[1])


def _drawn(strata: Integers, count: int, rng: np.random.Generator) -> list[int]:
    """People with replacement, so that the design's stand for a population. Groups keep shares."""
    sizes = np.bincount(strata)
    places = ((np.arange(count) + rng.random()) * len(strata) / count).astype(int)
    group = np.sort(strata)[places]
    chosen = boundaries(sizes)[group] + rng.integers(sizes[group])
    return np.argsort(strata, kind="stable")[chosen].tolist()
