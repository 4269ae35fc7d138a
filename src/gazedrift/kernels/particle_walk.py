"""Four particles' guided walk through a trial, and the derivatives of their log weights.

Each step is Gaussian. It is shifted and narrowed like a bridge to the chosen option's wall, and
pushed off any wall that is near. The weight undoes that, and takes in the chance of crossing
within the step. The last step's first-passage density is integrated exactly.
"""

from gazedrift.arrays import Floats, Integers
from gazedrift.kernels import lanes
from gazedrift.kernels import particle_schedule as at
from gazedrift.kernels.compilation import compiled, inlined
from gazedrift.kernels.lanes import Lanes, load, spread, store
from gazedrift.kernels.particle_guide import steer, steer_back, take_aim, take_aim_back
from gazedrift.kernels.particle_schedule import MEAN, Walls
from gazedrift.kernels.particle_tape import (
    AIM,
    AIM_LENGTH,
    BY_AIM,
    BY_END,
    BY_GAP,
    BY_LENGTH,
    BY_MISS,
    BY_POSITION,
    BY_SHIFT,
    DRAW,
    END,
    GAP,
    LEAD,
    LENGTH,
    MISS,
    MOVE,
    NORMAL,
    POSITION,
    SHIFT,
    SPARE,
)
from gazedrift.kernels.particle_walls import (
    above,
    add,
    clear,
    cone_lead,
    cone_lead_back,
    flat_gaps,
    leader_of,
    less_leads,
    positive,
    summed,
    survival,
)

POOL = 1 << 14  # normal draws to choose among


@compiled
def forwards(
    table: Floats,
    walls: Walls,
    pool: Floats,
    stream: Integers,
    tape: Floats,
    notes: Floats,
    slopes: Floats,
) -> Lanes:
    """Return the log weights. `slopes` gets their derivatives in the survival's variance."""
    size, last, log_weight = tape.shape[2], table[-1], spread(0.0)
    for j in range(size):
        store(tape[0, POSITION], j, spread(table[0, MEAN + j]))
    _measure(table[0], walls, tape[0], notes[0])
    for k in range(1, len(table)):
        row, now, noted, before = table[k], tape[k], notes[k], tape[k - 1, POSITION]
        total = spread(0.0)
        for j in range(size):
            total += load(before, j) - table[k - 1, MEAN + j]
        for j in range(size):
            own = load(before, j) - table[k - 1, MEAN + j]
            store(now[END], j, row[at.REACH] * own + row[at.REACH_ALL] * total + last[MEAN + j])
            store(now[POSITION], j, row[at.KEEP] * own + row[at.KEEP_ALL] * total + row[MEAN + j])
        take_aim(row, last[at.BOUND], walls, now, noted)
        log_weight += row[at.LOG_FACTOR]
        if walls.answered and k == len(table) - 1:
            return log_weight + _arrive(row, walls, tape[k - 1], noted, slopes[k])

        steer(row, last[at.BOUND], walls, now, noted)
        along = spread(0.0)
        for j in range(size):
            stream[0] = stream[0] * 6364136223846793005 + 1442695040888963407
            store(now[DRAW], j, load(pool, (stream[0] >> 40) & (POOL - 1)))
            along += load(now[DRAW], j) * load(now[AIM], j)
        along *= (row[at.SHRINK] - 1) / load(noted, AIM_LENGTH)
        total, precision = spread(0.0), 1 / row[at.NOISE]
        for j in range(size):
            draw = load(now[DRAW], j)
            move = draw + along * load(now[AIM], j) + load(now[SHIFT], j) * precision
            store(now[MOVE], j, move)
            total, log_weight = total + move, log_weight + 0.5 * (draw - move) * (draw + move)
        for j in range(size):
            add(now[POSITION], j, row[at.NOISE] * load(now[MOVE], j) + row[at.NOISE_ALL] * total)
        _measure(row, walls, now, noted)
        log_weight += _survive(row, tape[k - 1], now, noted, slopes[k])
    return log_weight


@compiled
def backwards(
    table: Floats, walls: Walls, tape: Floats, notes: Floats, scratch: Floats, slopes: Floats
) -> None:
    """Add the other derivatives of the log weights in `table` to `slopes`."""
    size, by_position, by_end = tape.shape[2], scratch[BY_POSITION], scratch[BY_END]
    clear(by_position)
    for k in range(len(table) - 1, 0, -1):
        row, now, noted, by_row = table[k], tape[k], notes[k], slopes[k]
        clear(by_end)
        clear(scratch[BY_AIM])
        add(by_row, at.LOG_FACTOR, spread(1.0))
        if walls.answered and k == len(table) - 1:
            by_miss, by_length = load(noted, BY_MISS), load(noted, BY_LENGTH)
        else:
            _measure_back(row, walls, now, noted, scratch, by_row)
            by_length = _move_back(row, now, noted, scratch, by_row)
            by_miss, more = steer_back(table, k, walls, now, noted, scratch, slopes)
            by_length += more
        take_aim_back(table, k, walls, now, noted, by_miss, by_length, scratch, slopes)

        total, sum_kept, sum_end = spread(0.0), summed(by_position), summed(by_end)
        by_total = row[at.KEEP_ALL] * sum_kept + row[at.REACH_ALL] * sum_end
        for j in range(size):
            own = load(tape[k - 1, POSITION], j) - table[k - 1, MEAN + j]
            kept, ended = load(by_position, j), load(by_end, j)
            add(by_row, at.KEEP, kept * own)
            add(by_row, at.REACH, ended * own)
            add(by_row, MEAN + j, kept)
            add(slopes[-1], MEAN + j, ended)
            store(by_position, j, row[at.KEEP] * kept + row[at.REACH] * ended + by_total)
            add(slopes[k - 1], MEAN + j, 0 - load(by_position, j))
            total += own
        add(by_row, at.KEEP_ALL, sum_kept * total)
        add(by_row, at.REACH_ALL, sum_end * total)
    _measure_back(table[0], walls, tape[0], notes[0], scratch, slopes[0])
    for j in range(size):
        add(slopes[0], MEAN + j, load(by_position, j))


@inlined
def _measure(row: Floats, walls: Walls, now: Floats, noted: Floats) -> None:
    """The true gap to each wall."""
    position, length = now[POSITION], spread(walls.own)
    if walls.cone:
        lead, length = cone_lead(position, leader_of(position), row[at.SOFT], now[NORMAL])
        # The leader may change within a step. This is the runner-up's true gap; the rest are far.
        top = spread(0.0)
        for j in range(len(position)):
            top += above(load(now[NORMAL], j), 0.0) * load(position, j)
        for j in range(len(position)):
            store(now[GAP], j, row[at.BOUND] - lead + 2 * (top - load(position, j)))
        store(noted, LEAD, lead)
    else:
        flat_gaps(walls, position, row[at.BOUND], now[GAP])
    store(noted, LENGTH, length)
    store(noted, BY_LENGTH, spread(0.0))
    clear(now[BY_GAP])


@inlined
def _measure_back(
    row: Floats, walls: Walls, now: Floats, noted: Floats, scratch: Floats, by_row: Floats
) -> None:
    by_gaps = summed(now[BY_GAP])
    add(by_row, at.BOUND, by_gaps)
    if walls.cone:
        for j in range(now.shape[1]):
            by_top = above(load(now[NORMAL], j), 0.0) * by_gaps
            add(scratch[BY_POSITION], j, 2 * (by_top - load(now[BY_GAP], j)))
        clear(scratch[SPARE])
        by_soft = cone_lead_back(
            now[POSITION], row[at.SOFT], now[NORMAL], load(noted, LEAD), 0 - by_gaps,
            load(noted, BY_LENGTH), scratch[SPARE], scratch[BY_POSITION],
        )  # fmt: skip
        add(by_row, at.SOFT, by_soft)
    else:
        less_leads(walls, now[BY_GAP], scratch[BY_POSITION])


@inlined
def _survive(row: Floats, earlier: Floats, now: Floats, noted: Floats, by_row: Floats) -> Lanes:
    length, product, by_log_variance = load(noted, LENGTH), spread(1.0), spread(0.0)
    scale = 1 / lanes.sqrt(row[at.VARIANCE] * length)
    for w in range(now.shape[1]):
        before, after = load(earlier[GAP], w), load(now[GAP], w)
        if lanes.largest(0 - above(before, 0.0) * after * scale * scale) < -12:
            continue
        chance, by_before, by_after = survival(before, after, scale)
        product = above(product * chance, 1e-250)
        add(earlier[BY_GAP], w, by_before)
        add(now[BY_GAP], w, by_after)
        by_log_variance -= 0.5 * (by_before * before + by_after * after)
    store(noted, BY_LENGTH, by_log_variance / length)
    add(by_row, at.VARIANCE, by_log_variance * (1 / row[at.VARIANCE]))
    return lanes.log_positive(product)


@inlined
def _arrive(row: Floats, walls: Walls, earlier: Floats, noted: Floats, by_row: Floats) -> Lanes:
    """The log density of first reaching the chosen wall just as the last step ends."""
    length, miss = load(noted, AIM_LENGTH), load(noted, MISS)
    scale = 1 / lanes.sqrt(row[at.VARIANCE] * length)
    gap, deviation = load(earlier[GAP], 0) * scale, miss * scale
    inside, slope = positive(gap)
    by_log_variance = 0.5 * (deviation * deviation - slope * gap)
    add(earlier[BY_GAP], 0, slope * scale)
    for w in range(1, 1 if walls.cone else earlier.shape[1]):
        # That no other wall comes first is erf(gap / √2), which this bridge matches to 0.007.
        other = load(earlier[GAP], w) * scale
        chance, by_before, by_after = survival(other, 0.4 + 0.17 * other, spread(1.0))
        inside, slope = above(inside * chance, 1e-250), by_before + 0.17 * by_after
        add(earlier[BY_GAP], w, slope * scale)
        by_log_variance -= 0.5 * slope * other
    add(by_row, at.VARIANCE, by_log_variance * (1 / row[at.VARIANCE]))
    store(noted, BY_MISS, 0 - deviation * scale)
    store(noted, BY_LENGTH, by_log_variance / length)
    return lanes.log_positive(inside) - 0.5 * deviation * deviation


@inlined
def _move_back(row: Floats, now: Floats, noted: Floats, scratch: Floats, by_row: Floats) -> Lanes:
    """From the position and the weight, to the shift and the aim. Returns that in its length."""
    size, by_position, precision = now.shape[1], scratch[BY_POSITION], 1 / row[at.NOISE]
    by_total, projection = summed(by_position), spread(0.0)
    by_along, by_noise = spread(0.0), spread(0.0)
    add(by_row, at.NOISE_ALL, by_total * summed(now[MOVE]))
    for j in range(size):
        move = load(now[MOVE], j)
        by_move = row[at.NOISE] * load(by_position, j) + row[at.NOISE_ALL] * by_total - move
        store(scratch[BY_SHIFT], j, by_move * precision)
        by_noise += load(by_position, j) * move - by_move * load(now[SHIFT], j) * precision**2
        by_along += by_move * load(now[AIM], j)
        projection += load(now[DRAW], j) * load(now[AIM], j)
    add(by_row, at.NOISE, by_noise)
    inverse = 1 / load(noted, AIM_LENGTH)
    factor = (row[at.SHRINK] - 1) * inverse
    add(by_row, at.SHRINK, by_along * projection * inverse)
    for j in range(size):
        by_move = load(scratch[BY_SHIFT], j) * row[at.NOISE]
        store(scratch[BY_AIM], j, factor * (by_move * projection + by_along * load(now[DRAW], j)))
    return 0 - by_along * factor * projection * inverse
