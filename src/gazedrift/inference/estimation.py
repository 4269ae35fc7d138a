"""The maximum-likelihood estimate for one set of trials, and how well it is determined."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.inference.optimiser import Point, maximise, pressed
from gazedrift.models.protocol import Checked, Likelihood, Search, TrialBeyondLimits

ESTIMATED, FIXED, UNDETERMINED = "estimated", "fixed", "undetermined"
AT_LOW, AT_HIGH = "at lower limit", "at upper limit"
COLUMNS = ["parameter", "estimate", "se", "low", "high", "se_independent", "status"]
LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Estimate:
    table: pd.DataFrame  # the free parameters, with COLUMNS
    searches: list[Search]
    loglik: float
    converged: bool
    people: int
    degrees_of_freedom: float  # of the clustered errors; infinite for one person


class _Surface:
    """The log-likelihood over the free parameters, each measured in its search's scale."""

    def __init__(self, likelihood: Likelihood, fixed: Checked) -> None:
        self._likelihood, self._fixed = likelihood, fixed
        self.searches = likelihood.searches(fixed)
        self.scale = np.array([search.scale for search in self.searches])
        self.start, self.low, self.high = (
            np.array([getattr(search, name) for search in self.searches]) / self.scale
            for name in ("start", "low", "high")
        )

    def exactly(self, position: Floats) -> Point:
        names = [search.name for search in self.searches]
        free = dict(zip(names, map(np.asarray, position * self.scale), strict=True))
        loglik, score = self._likelihood.loglik_and_score(free | self._fixed)
        scores = np.array([score[name] for name in names]).reshape(len(names), len(loglik))
        return Point(position, float(loglik.sum()), np.clip(scores.T * self.scale, -1e50, 1e50))

    def __call__(self, position: Floats) -> Point:
        try:
            return self.exactly(position)
        except TrialBeyondLimits:
            return Point(position, -np.inf, np.full((1, len(position)), np.nan))


def estimate(likelihood: Likelihood, fixed: Checked, person: Integers) -> Estimate:
    """Fit the trials together. `person` says whose each is, for clustered standard errors."""
    surface = _Surface(likelihood, fixed)
    low, high = surface.low, surface.high
    person = pd.factorize(person)[0]
    people = int(person.max()) + 1
    top = surface.exactly(surface.start)
    if not surface.searches:
        return Estimate(pd.DataFrame(columns=COLUMNS), [], top.loglik, True, people, np.inf)
    top = maximise(surface, top, low, high)

    flat = np.abs(top.scores).max(axis=0) < 1e-9
    at_limit = pressed(top.position, top.gradient, low, high) & ~flat
    basis, confounded = _determined_directions(top.scores, ~at_limit & ~flat)
    information = basis.T @ _information(surface, top, ~at_limit & ~flat) @ basis
    peaked = bool(np.isfinite(information).all() and (np.linalg.eigvalsh(information) > 0).all())
    covariance = (
        basis @ np.linalg.inv(information) @ basis.T if peaked else np.nan * basis @ basis.T
    )
    converged = peaked and top.gradient @ covariance @ top.gradient < 1e-3

    independent = se = np.sqrt(covariance.diagonal())
    inflation, df = np.ones(len(se)), np.inf
    if people > 1:
        centred = top.scores - top.scores.mean(axis=0)
        spread, df = _between_people(centred, person)
        se = np.sqrt(np.abs((covariance @ spread @ covariance).diagonal()))
        inflation = np.maximum(spread.diagonal() / ((centred**2).sum(axis=0) + 1e-300), 1)

    def quantile(probability: float) -> float:
        return float(stdtrit(df, probability))

    unknown = flat | confounded
    se, independent = (np.where(unknown | at_limit, np.nan, each) for each in (se, independent))
    half = np.where(unknown, np.inf, quantile((1 + LEVEL) / 2) * se)
    lower, upper = np.maximum(top.position - half, low), np.minimum(top.position + half, high)
    for i in np.flatnonzero(at_limit):
        end = _profile_end(surface, top, int(i), inflation[i] * quantile(LEVEL) ** 2 / 2)
        lower[i], upper[i] = sorted((top.position[i], end))
    vague = np.where(at_limit, upper - lower > 2, independent > 1)
    status = np.select(
        [unknown | vague, at_limit & (top.position <= low), at_limit],
        [UNDETERMINED, AT_LOW, AT_HIGH],
        ESTIMATED,
    )
    numbers = (each * surface.scale for each in (top.position, se, lower, upper, independent))
    columns = [[search.name for search in surface.searches], *numbers, status]
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    return Estimate(table, surface.searches, top.loglik, bool(converged), people, df)


def _between_people(scores: Floats, person: Integers) -> tuple[Floats, float]:
    """The variance of the summed scores, judged from people's own sums, and its degrees of freedom.

    The fit leans towards people with many trials, which shrinks their sums. Bell and McCaffrey's
    correction undoes that. For G equal shares it gives G / (G - 1), and G - 1 degrees of freedom.
    """
    share = np.bincount(person) / len(person)
    sums = pd.DataFrame(scores).groupby(person).sum().to_numpy() / np.sqrt(1 - share)[:, None]
    weight = share**2 / (1 - share)
    return sums.T @ sums, float(1 / (share @ share + weight.sum() ** 2 - weight @ weight))


def _determined_directions(scores: Floats, free: Booleans) -> tuple[Floats, Booleans]:
    """A basis of the directions that move the likelihood, and the parameters not within it."""
    size = np.linalg.norm(scores[:, free], axis=0)
    centred = (scores - scores.mean(axis=0))[:, free] / size
    strengths, directions = np.linalg.eigh(centred.T @ centred)
    determined = strengths > 1e-9
    basis, confounded = np.zeros((len(free), determined.sum())), np.zeros(len(free), bool)
    basis[free] = directions[:, determined] / size[:, None]
    confounded[free] = np.linalg.norm(directions[:, ~determined], axis=1) > 1e-3
    return basis, confounded


def _information(surface: _Surface, top: Point, free: Booleans) -> Floats:
    """Minus the Hessian, from exact gradients a twentieth of a standard error to either side."""
    information = np.zeros((len(free), len(free)))
    for i in np.flatnonzero(free):
        step = np.eye(len(free))[i] * min(0.05 / np.linalg.norm(top.scores[:, i]), 0.005)
        # Stop short of the limits: at lapse = 0 the slope can be all but infinite.
        before = np.maximum(top.position - step, (top.position + surface.low) / 2)
        after = np.minimum(top.position + step, (top.position + surface.high) / 2)
        information[i] = (surface(before).gradient - surface(after).gradient) / (after - before)[i]
    return np.asarray((information + information.T) / 2 * np.outer(free, free))


def _profile_end(surface: _Surface, top: Point, i: int, drop: float) -> float:
    """Where the profile log-likelihood of parameter `i` has fallen by `drop` from its limit."""
    origin = top.position[i]
    inwards = 1.0 if origin <= surface.low[i] else -1.0
    span = surface.high[i] - surface.low[i]
    slope, curvature = abs(top.gradient[i]), float(top.scores[:, i] @ top.scores[:, i])
    distance = min(2 * drop / (slope + np.sqrt(slope**2 + 2 * curvature * drop)), span)
    inside, outside, point = 0.0, np.inf, top
    for _ in range(20):
        low, high = surface.low.copy(), surface.high.copy()
        low[i] = high[i] = origin + inwards * distance
        moved = surface(np.clip(point.position, low, high))
        guess = np.nan
        if np.isfinite(moved.loglik):
            point = maximise(surface, moved, low, high, tolerance=2e-3)
            shortfall = drop - (top.loglik - point.loglik)
            guess = distance + shortfall / max(-inwards * point.gradient[i], 1e-12)
            if abs(shortfall) < 0.01 * drop or (distance == span and shortfall > 0):
                break
        inside, outside = (distance, outside) if guess > distance else (inside, distance)
        distance = min(guess if inside < guess < outside else (inside + outside) / 2, span)
        distance = min(distance, 4 * inside) if outside == np.inf else distance
    return float(origin + inwards * distance)
