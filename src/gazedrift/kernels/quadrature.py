"""Two options by quadrature in logs, for the trials in which sine modes cancel.

The position at each switch of gaze is integrated over Gauss-Legendre panels. Every term is
positive, so the result is accurate however unlikely the trial. The units, u and tau, and the
driftless form are those of `sine_modes`.
"""

import math

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.kernels import lanes
from gazedrift.kernels.compilation import allocating, compiled
from gazedrift.kernels.lanes import WIDTH, if_less, load, spread

_ABSCISSAE, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_LONG = 0.025  # above this tau a sine series keeps its relative accuracy; below it, four images do
_MODES = 14
_SHORTEST = 1e-11
_PI2 = np.pi**2

# A message is a function of position, as rows: its log, and that log's derivatives in tau and u.
_LOG, _BY_TAU, _BY_POSITION = range(3)


@allocating
def log_flux(
    velocity: Floats,
    variance: Floats,
    start: float,
    gradient: bool,
    position: Floats,
    by_variance: Floats,
) -> tuple[float, float]:
    """Return the driftless log density per tau of one trial, and its derivative in the start.

    With `gradient`, fills in the same derivatives as `sine_modes.differentiate`. If the last
    fixation is endless, the result is the log probability of lasting until it begins.
    """
    count = len(velocity)
    tau = np.empty(count)
    duration, speed = 0.0, 0.0
    for f in range(count):
        tau[f] = max(variance[f] / 8, _SHORTEST)
        duration += tau[f] if tau[f] < np.inf else 0.0
        speed = max(speed, abs(velocity[f]))
    steepest = 4 * speed + 0.5 / duration
    origin = np.full(WIDTH, (1 - start) / 2)  # repeated, since nodes are summed WIDTH at a time

    # Entry f holds the nodes at the beginning of fixation f, and their tilted log weights.
    nodes, weights = [origin], [np.full(WIDTH, -math.log(WIDTH))]
    elapsed = 0.0
    for f in range(1, count):
        elapsed += tau[f - 1]
        remaining = max(duration - elapsed, tau[f]) if tau[-1] < np.inf else np.inf
        low = max(0.0, origin[0] - _reach(elapsed, steepest))
        high = min(1.0, origin[0] + _reach(elapsed, steepest), _reach(remaining, steepest))
        width = 6 * math.sqrt(2 / (1 / tau[f - 1] + 1 / tau[f]))
        at, log_weight = _panels(low, high, width, 20 / (steepest + 0.5 / remaining))
        for i in range(len(at)):
            log_weight[i] += 2 * (velocity[f] - velocity[f - 1]) * (at[i] - 0.5)
        nodes.append(at)
        weights.append(log_weight)

    messages = [_exit(nodes[-1], tau[-1])]
    for f in range(count - 1, 0, -1):
        later = messages[-1][_LOG]
        messages.append(_carry(nodes[f], weights[f], later, nodes[f - 1], tau[f - 1], steepest))
    answer = messages[-1][:, 0]

    if gradient:
        arriving = np.zeros(WIDTH)
        for f in range(count):
            if f > 0:
                arriving = _carry(
                    nodes[f - 1], weights[f - 1], arriving, nodes[f], tau[f - 1], steepest
                )[_LOG]
            later = messages[count - 1 - f]
            mass, mean, rate = 0.0, 0.0, 0.0
            for i in range(len(arriving)):
                share = math.exp(arriving[i] + weights[f][i] + later[_LOG, i] - answer[_LOG])
                mass += share
                mean += share * nodes[f][i]
                rate += share * later[_BY_TAU, i]
            by_variance[f] = rate / mass / 8
            if f > 0:
                position[f - 1] = 1 - 2 * mean / mass
    return answer[_LOG], -answer[_BY_POSITION] / 2


@compiled
def _reach(tau: float, steepest: float) -> float:
    """How far a path that matters can travel, when no log density is steeper than `steepest`."""
    return 2 * tau * steepest + 9 * math.sqrt(2 * tau)


@allocating
def _panels(low: float, high: float, width: float, finest: float) -> tuple[Floats, Floats]:
    """Nodes and log weights on panels that narrow towards the walls, where tilts pile up mass."""
    edges = [low]
    while edges[-1] < high:
        edge = edges[-1]
        edges.append(min(high, edge + min(width, finest + 2 * edge, (finest + 2 * (1 - edge)) / 3)))
    order = len(_ABSCISSAE)
    nodes, log_weights = np.empty((len(edges) - 1) * order), np.empty((len(edges) - 1) * order)
    for i in range(len(nodes)):
        left, half = edges[i // order], (edges[i // order + 1] - edges[i // order]) / 2
        nodes[i] = left + half * (1 + _ABSCISSAE[i % order])
        log_weights[i] = math.log(half * _WEIGHTS[i % order])
    return nodes, log_weights


@allocating
def _exit(nodes: Floats, tau: float) -> Floats:
    """The density of first reaching u = 0 after `tau`, from each node."""
    if tau == np.inf:
        return np.zeros((3, len(nodes)))
    if tau > _LONG:
        slopes = np.empty(_MODES)
        for k in range(_MODES):
            slopes[k] = 2 * np.pi * (k + 1)
        return _sine_series(slopes, 0.0, nodes, tau)
    message = np.empty((3, len(nodes)))
    for i, u in enumerate(nodes):
        value, by_tau, by_position = 0.0, 0.0, 0.0
        for image in (u, u - 2, u + 2):
            term = math.exp((u - image) * (u + image) / (4 * tau))
            value += term * image
            by_tau += term * image * (image * image / (4 * tau) - 1.5) / tau
            by_position += term * (1 - image * image / (2 * tau))
        _record(message, i, -u * u / (4 * tau), value, by_tau, by_position)
        message[_LOG, i] -= 0.5 * math.log(4 * np.pi * tau**3)
    return message


@allocating
def _carry(
    sources: Floats, weights: Floats, values: Floats, targets: Floats, tau: float, steepest: float
) -> Floats:
    """Integrate exp(weights + values) over `sources`, against the kernel of paths that survive."""
    logs = weights + values
    if tau > _LONG:
        return _carry_by_modes(sources, logs, targets, tau)
    return _carry_by_images(sources, logs, targets, tau, _reach(tau, steepest))


@allocating
def _carry_by_modes(sources: Floats, logs: Floats, targets: Floats, tau: float) -> Floats:
    scale = -np.inf
    for value in logs:
        scale = max(scale, value)
    modes = np.zeros(_MODES)
    for j, v in enumerate(sources):
        twice_cos = 2 * math.cos(np.pi * v)
        previous, term = 0.0, 2 * math.exp(logs[j] - scale) * math.sin(np.pi * v)
        for k in range(_MODES):
            modes[k] += term
            previous, term = term, twice_cos * term - previous
    return _sine_series(modes, scale, targets, tau)


@allocating
def _sine_series(modes: Floats, scale: float, nodes: Floats, tau: float) -> Floats:
    for k in range(_MODES):
        modes[k] *= math.exp(-k * (k + 2) * _PI2 * tau)
    message = np.empty((3, len(nodes)))
    for i, u in enumerate(nodes):
        turn_sin, turn_cos = math.sin(np.pi * u), math.cos(np.pi * u)
        sin, cos, value, by_tau, by_position = 0.0, 1.0, 0.0, 0.0, 0.0
        for k in range(1, _MODES + 1):
            sin, cos = sin * turn_cos + cos * turn_sin, cos * turn_cos - sin * turn_sin
            value += modes[k - 1] * sin
            by_tau -= modes[k - 1] * sin * k * k * _PI2
            by_position += modes[k - 1] * cos * k * np.pi
        _record(message, i, scale - _PI2 * tau, value, by_tau, by_position)
    return message


@allocating
def _carry_by_images(
    sources: Floats, logs: Floats, targets: Floats, tau: float, reach: float
) -> Floats:
    message = np.empty((3, len(targets)))
    low, high, narrowness = 0, WIDTH, 1 / (4 * tau)
    for i, u in enumerate(targets):
        while high < len(sources) and sources[high] < u + reach:
            high += WIDTH
        while low < high - WIDTH and sources[low + WIDTH - 1] < u - reach:
            low += WIDTH
        peak = spread(-np.inf)
        for j in range(low, high, WIDTH):
            gap = u - load(sources, j)
            direct = load(logs, j) - gap * gap * narrowness
            peak = if_less(peak, direct, direct, peak)
        scale = lanes.largest(peak)
        value, by_tau, by_position = spread(0.0), spread(0.0), spread(0.0)
        for j in range(low, high, WIDTH):
            v, log_weight = load(sources, j), load(logs, j) - scale
            beyond = if_less(v, u, v + 2, v - 2)
            for sign, image in ((1.0, v), (-1.0, 0 - v), (-1.0, 2 - v), (1.0, beyond)):
                distance = (u - image) * (u - image) * narrowness
                if lanes.largest(log_weight - distance) > -36:
                    term = sign * lanes.exp(log_weight - distance)
                    value += term
                    by_tau += term * (distance - 0.5)
                    by_position -= term * (u - image)
        _record(
            message, i, scale - 0.5 * math.log(4 * np.pi * tau), lanes.total(value),
            lanes.total(by_tau) / tau, lanes.total(by_position) * 2 * narrowness,
        )  # fmt: skip
    return message


@compiled
def _record(
    message: Floats, i: int, scale: float, value: float, by_tau: float, by_position: float
) -> None:
    value = max(value, 1e-100)  # against a wall, rounding can leave nothing
    message[_LOG, i] = scale + math.log(value)
    message[_BY_TAU, i] = by_tau / value
    message[_BY_POSITION, i] = by_position / value
