"""Each group's estimate at the top of its likelihood, and how well it is determined."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.inference.clustering import Clusters
from gazedrift.inference.optimiser import Points, maximise, pressed
from gazedrift.inference.surface import Surface
from gazedrift.models.protocol import Search, TrialBeyondLimits

ESTIMATED, FIXED, UNDETERMINED = "estimated", "fixed", "undetermined"
AT_LOW, AT_HIGH = "at lower limit", "at upper limit"
COLUMNS = ["parameter", "estimate", "se", "low", "high", "se_independent", "status"]
LEVEL = 0.95
# The squared distance to the maximum, in standard errors, by whether the slope there is noisy
_NO_GAIN = {False: 1e-3, True: 0.1}


@dataclass(frozen=True, eq=False)
class Estimate:
    searches: list[Search]
    numbers: Floats  # [free parameter, the numbers among COLUMNS]
    status: list[str]
    covariances: Floats  # clustered by person, and independent
    loglik: float
    log_prior: float
    converged: bool
    people: int
    degrees_of_freedom: Floats  # of each clustered error; infinite for one person
    clusters: Clusters | None
    parameters: int  # that have an effect


@dataclass(frozen=True, eq=False)
class _Peak:
    """One group's likelihood around its top. Arrays are by parameter, in the searches' scales."""

    loglik: float
    converged: bool
    people: int
    degrees_of_freedom: Floats
    clusters: Clusters | None
    covariances: Floats
    se: Floats
    independent: Floats
    inflation: Floats  # of the variance, by clustering
    at_limit: Booleans
    unknown: Booleans


def estimates(surface: Surface, person: Integers, starts: int) -> list[Estimate]:
    """Fit each group. `person` says whose each trial is, for clustered standard errors."""
    tops, peaks = _peaks(surface, person, starts)
    se, independent, at_limit, unknown = (
        np.array([getattr(peak, name) for peak in peaks])
        for name in ("se", "independent", "at_limit", "unknown")
    )
    df, position = np.array([peak.degrees_of_freedom for peak in peaks]), tops.position
    half = np.where(unknown, np.inf, stdtrit(df, (1 + LEVEL) / 2) * se)
    # A rate's interval is symmetric in its square root. A plain one is too short above.
    rate = np.array([search.rate for search in surface.groups[0].searches], bool) & (se > 0)
    size = np.fmax(position, se)
    shift = np.where(rate, half**2 / (4 * np.where(rate, size, 1)), 0)
    low = np.maximum(position - half + np.where(half < 2 * size, shift, 0), surface.low)
    high = np.minimum(position + half + shift, surface.high)
    whose, which = np.nonzero(at_limit)
    inwards = np.where(position <= surface.low, 1.0, -1.0)[at_limit]
    ends = _profile_ends(surface, tops, whose, which, inwards, _drops(peaks)[at_limit])
    low[at_limit], high[at_limit] = np.sort([position[at_limit], ends], axis=0)
    vague = np.where(at_limit, high - low > 2, independent > 1)
    status = np.select(
        [unknown | vague, at_limit & (position <= surface.low), at_limit],
        [UNDETERMINED, AT_LOW, AT_HIGH],
        ESTIMATED,
    )
    numbers = np.stack([position, se, low, high, independent], axis=-1) * surface.scale[..., None]
    return [
        Estimate(
            group.searches, numbers[g], status[g].tolist(),
            peak.covariances * np.outer(surface.scale[g], surface.scale[g]), peak.loglik,
            tops.height[g] - peak.loglik, peak.converged, peak.people, peak.degrees_of_freedom,
            peak.clusters, group.rank() if peak.unknown.any() else len(group.searches),
        )
        for g, (group, peak) in enumerate(zip(surface.groups, peaks, strict=True))
    ]  # fmt: skip


def profile_intervals(surface: Surface, person: Integers, starts: int, which: Integers) -> Floats:
    """Of these parameters of the surface's only group, as [parameter, low and high]."""
    tops, peaks = _peaks(surface, person, starts)
    i, way = np.repeat(which, 2), np.tile([-1.0, 1.0], len(which))
    ends = _profile_ends(surface, tops, np.zeros_like(i), i, way, _drops(peaks)[0, i])
    return (ends * surface.scale[0, i]).reshape(-1, 2)


def _peaks(surface: Surface, person: Integers, starts: int) -> tuple[Points, list[_Peak]]:
    tops, confirmed = _highest(surface, starts)
    # First, since the likelihood may still remember the tops
    at_tops, curvatures = surface.scores(tops.position), _information(surface, tops)
    return tops, [
        _peak(surface, tops, g, *at_tops[g], curvatures[g], sure, person)
        for g, sure in enumerate(confirmed)
    ]


def _drops(peaks: list[_Peak]) -> Floats:
    """How far each profile falls within its interval, which at a limit is one-sided."""
    drops = []
    for peak in peaks:
        ratio = (peak.se / peak.independent) ** 2
        inflation = np.where(np.isfinite(ratio), np.maximum(ratio, 1), peak.inflation)
        level = np.where(peak.at_limit, LEVEL, (1 + LEVEL) / 2)
        drops.append(inflation * stdtrit(peak.degrees_of_freedom, level) ** 2 / 2)
    return np.array(drops)


def _highest(surface: Surface, starts: int) -> tuple[Points, Booleans]:
    """The best of each group's climbs, and whether another ended as high."""
    count = len(surface.groups)
    group = np.repeat(np.arange(count), starts)
    points = surface(group, surface.starts(starts).reshape(len(group), len(surface.names)))
    if surface.names:
        low, high = surface.low[group], surface.high[group]
        points = maximise(surface, group, points, low, high, surface.jump, surface.tolerance)
    heights = points.height.reshape(count, starts)
    tops = points.at(heights.argmax(axis=1) + starts * np.arange(count))
    for g in np.flatnonzero(~np.isfinite(tops.height)).tolist():
        try:  # again, for the error that says which trial is at fault
            surface.groups[g].loglik_and_scores(tops.position[g] * surface.scale[g])
        except TrialBeyondLimits as error:
            raise TrialBeyondLimits(int(surface.groups[g].rows[error.row]), str(error)) from None
    return tops, (heights >= tops.height[:, None] - 1e-4).sum(axis=1) > 1


def _peak(
    surface: Surface,
    tops: Points,
    g: int,
    loglik: float,
    scores: Floats,
    curvature: Floats,
    confirmed: bool,
    person: Integers,
) -> _Peak:
    group, position, gradient = surface.groups[g], tops.position[g], tops.gradient[g]
    scores = scores * surface.scale[g]
    flat = np.abs(scores).max(axis=0) < 1e-9
    at_limit = _resting(surface, tops, g) & ~flat
    free = ~at_limit & ~flat
    basis, confounded = _determined_directions(scores, free)
    information = basis.T @ np.where(np.outer(free, free), curvature, 0) @ basis
    peaked = bool(np.isfinite(information).all() and (np.linalg.eigvalsh(information) > 0).all())
    covariance = (
        basis @ np.linalg.inv(information) @ basis.T if peaked else np.nan * basis @ basis.T
    )
    # A peak may be a kink, where the better of two learned values changes, and so not be level.
    slack = _NO_GAIN[confirmed or surface.rough]
    converged = bool(peaked and gradient @ covariance @ gradient < slack)

    clustered, inflation, df = covariance, np.ones(len(position)), np.full(len(position), np.inf)
    clusters = None
    whose, people = pd.factorize(person[group.rows])
    if len(people) > 1 and len(position):
        centred = scores - scores.mean(axis=0)
        clusters = Clusters(whose, group.designs)
        spread = clusters.spread(centred)
        df = np.array([clusters.degrees_of_freedom(each) for each in np.eye(len(position))])
        clustered = covariance @ spread @ covariance
        inflation = np.maximum(spread.diagonal() / ((centred**2).sum(axis=0) + 1e-300), 1)
    unknown, df = flat | confounded | np.isnan(df), np.nan_to_num(df, nan=1, posinf=np.inf)
    both = np.stack([clustered, covariance])
    se, independent = np.where(unknown | at_limit, np.nan, np.sqrt(np.abs(both.diagonal(0, 1, 2))))
    return _Peak(
        loglik,
        converged,
        len(people),
        df,
        clusters,
        both,
        se,
        independent,
        inflation,
        at_limit,
        unknown,
    )


def _resting(surface: Surface, tops: Points, g: int | slice = slice(None)) -> Booleans:
    """Which estimates are at a limit, with no more to gain inside than the search could tell."""
    gradient, information = tops.gradient[g], tops.outer[g].diagonal(0, -2, -1)
    slope = np.where(gradient**2 < _NO_GAIN[surface.rough] * information, 0, gradient)
    return pressed(tops.position[g], slope, surface.low[g], surface.high[g])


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


def _information(surface: Surface, tops: Points) -> Floats:
    """Minus the Hessians, from exact gradients a twentieth of a standard error to either side."""
    if surface.rough:
        return np.array([_broad_information(surface, tops, g) for g in range(len(tops.height))])
    information = np.zeros(tops.outer.shape)
    group, i = np.nonzero(~_resting(surface, tops))
    if len(group):
        group, i = group[::-1], i[::-1]  # the lapse first, which leaves the kernels at the top
        position, size = tops.position[group], np.sqrt(tops.outer[group, i, i])
        step = np.eye(position.shape[1])[i] * (0.05 / np.maximum(size, 10))[:, None]
        # Stop short of the limits: at lapse = 0 the slope can be all but infinite.
        before = np.maximum(position - step, (position + surface.low[group]) / 2)
        after = np.minimum(position + step, (position + surface.high[group]) / 2)
        both = np.stack([before, after], axis=1).reshape(2 * len(group), -1)
        slopes = surface(np.repeat(group, 2), both).gradient
        change = slopes[::2] - slopes[1::2]
        information[group, i] = change / (after - before).sum(axis=1, keepdims=True)
    return (information + information.mT) / 2


def _broad_information(surface: Surface, tops: Points, g: int) -> Floats:
    """The same across a whole standard error along each principal axis, where noise evens out."""
    position, low, high = tops.position[g], surface.low[g], surface.high[g]
    information = np.zeros(tops.outer[g].shape)
    free = np.flatnonzero(~_resting(surface, tops, g))
    if len(free):
        strengths, axes = np.linalg.eigh(tops.outer[g][np.ix_(free, free)])
        steps = (axes / np.sqrt(np.maximum(strengths, 25))).T @ np.eye(len(position))[free]
        # Near a limit a step moves inwards as a whole, since cutting it short would turn it.
        least, most = (position + low) / 2, (position + high) / 2
        middle = np.clip(position, least + np.abs(steps), most - np.abs(steps))
        before, after = (np.clip(middle + way * steps, least, most) for way in (-1, 1))
        group = np.full(len(free), g)
        change = surface(group, before).gradient - surface(group, after).gradient
        # Symmetric in the coordinates of the steps, in which the noise is even
        moved = (after - before)[:, free]
        inverse, bend = np.linalg.pinv(moved), change[:, free] @ moved.T
        found = inverse @ (bend + bend.T) @ inverse.T / 2
        # Where noise swamps a slight curvature, the scores' outer products still estimate it.
        curved = np.isfinite(found).all() and (np.linalg.eigvalsh(found) > 0).all()
        information[np.ix_(free, free)] = found if curved else tops.outer[g][np.ix_(free, free)]
    return information


def _profile_ends(
    surface: Surface, tops: Points, group: Integers, i: Integers, way: Floats, drop: Floats
) -> Floats:
    """Where the profile of each group's parameter `i` has fallen by `drop`, or meets a limit.

    `way` is 1 to go up from the estimate, and -1 to go down.
    """
    origin = tops.position[group, i]
    span = np.abs(np.where(way > 0, surface.high[group, i], surface.low[group, i]) - origin)
    slope, curvature = np.abs(tops.gradient[group, i]), tops.outer[group, i, i]
    fall = np.maximum(slope + np.sqrt(slope**2 + 2 * curvature * drop), 1e-12)
    distance = np.minimum(2 * drop / fall, span)
    inside, outside = np.zeros(len(i)), np.full(len(i), np.inf)
    position, rows = tops.position[group], np.arange(len(i))
    for _ in range(20):
        if not len(rows):
            break
        own, far, held = group[rows], distance[rows], (np.arange(len(rows)), i[rows])
        low, high = surface.low[own], surface.high[own]
        low[held] = high[held] = np.clip(origin[rows] + way[rows] * far, low[held], high[held])
        moved = surface(own, np.clip(position[rows], low, high))
        found = maximise(surface, own, moved, low, high, surface.jump, max(surface.tolerance, 2e-3))
        computed = np.isfinite(found.height)
        position[rows[computed]] = found.position[computed]
        shortfall = drop[rows] - (tops.height[own] - found.height)
        guess = far + shortfall / np.maximum(-way[rows] * found.gradient[held], 1e-12)
        done = np.abs(shortfall) < (0.05 if surface.rough else 0.01) * drop[rows]
        done |= (far == span[rows]) & (shortfall > 0)
        rows, far, guess = rows[~done], far[~done], guess[~done]
        least = inside[rows] = np.where(guess > far, far, inside[rows])
        most = outside[rows] = np.where(guess > far, outside[rows], far)
        guess = np.where((least < guess) & (guess < most), guess, (least + most) / 2)
        distance[rows] = np.minimum(
            guess, span[rows].clip(max=np.where(most < np.inf, most, 4 * least))
        )
    return np.clip(origin + way * distance, surface.low[group, i], surface.high[group, i])
