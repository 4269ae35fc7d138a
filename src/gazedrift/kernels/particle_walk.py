"""Four particles' guided walk through a trial, and the derivatives of their log weights.

Each step is Gaussian. It is shifted and narrowed like a bridge to the chosen option's wall, and
pushed off any wall that is near. The weight undoes that, and takes in the chance of crossing
within the step. The last step's first-passage density is integrated exactly.
"""

from gazedrift.arrays import Floats, Integers
from gazedrift.kernels import lanes
from gazedrift.kernels import particle_schedule as at
from gazedrift.kernels.compilation import compiled, inlined
from gazedrift.kernels.lanes import Lanes, if_less, load, spread, store
from gazedrift.kernels.particle_schedule import MEAN, Walls
from gazedrift.kernels.particle_walls import (
    above,
    add,
    cone_lead,
    cone_lead_back,
    flat_gaps,
    leader_of,
    less_leads,
    positive,
    push,
    summed,
    survival,
)

# What each step leaves on the tape, with a row per option; a cone has one wall, in row 0.
# END is where the particle would end without more noise, and AHEAD where the step would, unpushed.
POSITION, END, AHEAD, AIM, DRAW, MOVE, SHIFT, GAP, BY_GAP, NEAR_GAP, NORMAL, NEAR_NORMAL = range(12)
SLOTS = 12
MISS, AIM_LENGTH, LENGTH, BY_LENGTH, NEAR_LENGTH, CHOSEN, BY_MISS = range(7)  # one row each
NOTES = 7
_BY_POSITION, _BY_SHIFT, _BY_AIM, _BY_END, _BY_AHEAD, _SPARE = range(6)
SCRATCH = 6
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
        _aim(row, last[at.BOUND], walls, now, noted)
        log_weight += row[at.LOG_FACTOR]
        if walls.answered and k == len(table) - 1:
            return log_weight + _arrive(row, walls, tape[k - 1], noted, slopes[k])

        _shift(row, last[at.BOUND], walls, now, noted)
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
        log_weight += _survive(row, walls, tape[k - 1], now, noted, slopes[k])
    return log_weight


@compiled
def backwards(
    table: Floats, walls: Walls, tape: Floats, notes: Floats, scratch: Floats, slopes: Floats
) -> None:
    """Add the other derivatives of the log weights in `table` to `slopes`."""
    size, by_position, by_end = tape.shape[2], scratch[_BY_POSITION], scratch[_BY_END]
    _clear(by_position)
    for k in range(len(table) - 1, 0, -1):
        row, now, noted, by_row = table[k], tape[k], notes[k], slopes[k]
        _clear(by_end)
        _clear(scratch[_BY_AIM])
        add(by_row, at.LOG_FACTOR, spread(1.0))
        if walls.answered and k == len(table) - 1:
            by_miss, by_length = load(noted, BY_MISS), load(noted, BY_LENGTH)
        else:
            _measure_back(row, walls, now, noted, scratch, by_row)
            by_length = _move_back(row, now, noted, scratch, by_row)
            by_miss, more = _shift_back(table, k, walls, now, noted, scratch, slopes)
            by_length += more
        _aim_back(table, k, walls, now, noted, by_miss, by_length, scratch, slopes)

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
def _clear(array: Floats) -> None:
    for j in range(len(array)):
        store(array, j, spread(0.0))


@inlined
def _measure(row: Floats, walls: Walls, now: Floats, noted: Floats) -> None:
    """The true gap to each wall."""
    position, length = now[POSITION], spread(walls.own)
    if walls.cone:
        lead, length = cone_lead(position, leader_of(position), row[at.SOFT], now[NORMAL])
        store(now[GAP], 0, row[at.BOUND] - lead)
    else:
        flat_gaps(walls, position, row[at.BOUND], now[GAP])
    store(noted, LENGTH, length)
    store(noted, BY_LENGTH, spread(0.0))
    _clear(now[BY_GAP])


@inlined
def _measure_back(
    row: Floats, walls: Walls, now: Floats, noted: Floats, scratch: Floats, by_row: Floats
) -> None:
    add(by_row, at.BOUND, summed(now[BY_GAP]))
    if walls.cone:
        _clear(scratch[_SPARE])
        by_soft = cone_lead_back(
            now[POSITION], row[at.SOFT], now[NORMAL], row[at.BOUND] - load(now[GAP], 0),
            0 - load(now[BY_GAP], 0), load(noted, BY_LENGTH), scratch[_SPARE],
            scratch[_BY_POSITION],
        )  # fmt: skip
        add(by_row, at.SOFT, by_soft)
    else:
        less_leads(walls, now[BY_GAP], scratch[_BY_POSITION])


@inlined
def _survive(
    row: Floats, walls: Walls, earlier: Floats, now: Floats, noted: Floats, by_row: Floats
) -> Lanes:
    length, product, by_log_variance = load(noted, LENGTH), spread(1.0), spread(0.0)
    scale = 1 / lanes.sqrt(row[at.VARIANCE] * length)
    for w in range(1 if walls.cone else now.shape[1]):
        before, after = load(earlier[GAP], w), load(now[GAP], w)
        if lanes.largest(0 - above(before, 0.0) * after * scale * scale) < -16:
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
def _aim(row: Floats, bound: float, walls: Walls, now: Floats, noted: Floats) -> None:
    """By how much the chosen option would miss the bound without more noise, and which way."""
    if walls.cone:
        lead, length = cone_lead(now[END], spread(0.0), row[at.AIM_SOFT], now[AIM])
        lead += row[at.MARGIN] * (2 - length)
    else:
        lead, length = spread(0.0), spread(walls.own)
        for j in range(now.shape[1]):
            store(now[AIM], j, spread(walls.own * (j == 0) - walls.others))
            lead += load(now[AIM], j) * load(now[END], j)
    store(noted, MISS, bound - lead)
    store(noted, AIM_LENGTH, length)


@inlined
def _aim_back(
    table: Floats,
    k: int,
    walls: Walls,
    now: Floats,
    noted: Floats,
    by_miss: Lanes,
    by_length: Lanes,
    scratch: Floats,
    slopes: Floats,
) -> None:
    add(slopes[-1], at.BOUND, by_miss)
    if not walls.cone:
        for j in range(now.shape[1]):
            add(scratch[_BY_END], j, 0 - by_miss * load(now[AIM], j))
        return
    margin, spare = table[k, at.MARGIN], 2 - load(noted, AIM_LENGTH)
    lead = table[-1, at.BOUND] - load(noted, MISS) - margin * spare
    by_soft = cone_lead_back(
        now[END], table[k, at.AIM_SOFT], now[AIM], lead, 0 - by_miss, by_length + by_miss * margin,
        scratch[_BY_AIM], scratch[_BY_END],
    )  # fmt: skip
    add(slopes[k], at.AIM_SOFT, by_soft)
    add(slopes[k], at.MARGIN, 0 - by_miss * spare)


@inlined
def _push_of(row: Floats, gap: Lanes, length: Lanes, chosen: Lanes) -> tuple[Lanes, ...]:
    """The chosen wall is bridged to, and so never out of reach. `chosen` is 1 for it, or 0."""
    narrowing = 1 + chosen * (row[at.SHRINK] ** 2 - 1)
    return push(gap, row[at.VARIANCE] * length * narrowing, row[at.FADE] * (1 - chosen))


@inlined
def _push_back(
    row: Floats, gap: Lanes, length: Lanes, chosen: Lanes, by_push: Lanes, by_row: Floats
) -> tuple[Lanes, Lanes]:
    """Returns the derivatives in the gap and in the length."""
    _, by_gap, by_variance, by_fade = _push_of(row, gap, length, chosen)
    narrowing, by_variance = 1 + chosen * (row[at.SHRINK] ** 2 - 1), by_variance * by_push
    add(by_row, at.VARIANCE, by_variance * length * narrowing)
    add(by_row, at.SHRINK, by_variance * length * chosen * (2 * row[at.VARIANCE] * row[at.SHRINK]))
    add(by_row, at.FADE, by_push * by_fade * (1 - chosen))
    return by_push * by_gap, by_variance * narrowing * row[at.VARIANCE]


@inlined
def _shift(row: Floats, final_bound: float, walls: Walls, now: Floats, noted: Floats) -> None:
    """The guide's change to the step's mean."""
    size, shift, amounts = now.shape[1], now[SHIFT], now[MOVE]
    pull = load(noted, MISS) * row[at.GAIN] / load(noted, AIM_LENGTH)
    for j in range(size):
        store(shift, j, pull * load(now[AIM], j))
    if not walls.cone:  # hold back the losers that would end beyond their walls
        flat_gaps(walls, now[END], final_bound, amounts)
        for w in range(size):
            rate = row[at.PULL] * (w > 0 or not walls.answered)
            store(amounts, w, rate * above(row[at.MARGIN] - load(amounts, w), 0.0))
        less_leads(walls, amounts, shift)
    for j in range(size):
        store(now[AHEAD], j, load(now[POSITION], j) + load(shift, j))

    if walls.cone:
        leader = leader_of(now[AHEAD])
        lead, length = cone_lead(now[AHEAD], leader, row[at.PUSH_SOFT], now[NEAR_NORMAL])
        gap, chosen = row[at.BOUND] - lead, if_less(leader, 0.5, 1.0 * walls.answered, 0.0)
        store(now[NEAR_GAP], 0, gap)
        store(noted, NEAR_LENGTH, length)
        store(noted, CHOSEN, chosen)
        # No push where the lead changes hands, or it would jump there
        share = above(gap, 0.0) * (1 / row[at.BOUND])
        amount = _push_of(row, gap, length, chosen)[0] * above(1 - share * share, 0.0) / length
        for j in range(size):
            add(shift, j, 0 - amount * load(now[NEAR_NORMAL], j))
        return
    flat_gaps(walls, now[AHEAD], row[at.BOUND], now[NEAR_GAP])
    for w in range(size):
        chosen = spread(1.0 * (w == 0 and walls.answered))
        amount = _push_of(row, load(now[NEAR_GAP], w), spread(walls.own), chosen)[0]
        store(amounts, w, amount * (1 / walls.own))
    less_leads(walls, amounts, shift)


@inlined
def _shift_back(
    table: Floats, k: int, walls: Walls, now: Floats, noted: Floats, scratch: Floats, slopes: Floats
) -> tuple[Lanes, Lanes]:
    """Returns the derivatives in the miss and in the aim's length."""
    row, by_row, size = table[k], slopes[k], now.shape[1]
    by_shift, by_ahead, spare = scratch[_BY_SHIFT], scratch[_BY_AHEAD], scratch[_SPARE]
    _clear(by_ahead)
    if walls.cone:
        _cone_push_back(row, now, noted, scratch, by_row)
    else:
        _clear(spare)
        less_leads(walls, by_shift, spare)
        for w in range(size):
            chosen, by_push = spread(1.0 * (w == 0 and walls.answered)), load(spare, w) / walls.own
            gap, length = load(now[NEAR_GAP], w), spread(walls.own)
            store(spare, w, _push_back(row, gap, length, chosen, by_push, by_row)[0])
        add(by_row, at.BOUND, summed(spare))
        less_leads(walls, spare, by_ahead)
    for j in range(size):
        add(scratch[_BY_POSITION], j, load(by_ahead, j))
        add(by_shift, j, load(by_ahead, j))

    if not walls.cone:
        gaps = by_ahead
        flat_gaps(walls, now[END], table[-1, at.BOUND], gaps)
        _clear(spare)
        less_leads(walls, by_shift, spare)
        for w in range(size):
            excess = above(row[at.MARGIN] - load(gaps, w), 0.0) * (
                1.0 - (w == 0 and walls.answered)
            )
            add(by_row, at.PULL, load(spare, w) * excess)
            store(spare, w, if_less(0.0, excess, -row[at.PULL] * load(spare, w), 0.0))
        add(by_row, at.MARGIN, 0 - summed(spare))
        add(slopes[-1], at.BOUND, summed(spare))
        less_leads(walls, spare, scratch[_BY_END])

    inverse, by_pull = 1 / load(noted, AIM_LENGTH), spread(0.0)
    pull = load(noted, MISS) * row[at.GAIN] * inverse
    for j in range(size):
        by_pull += load(by_shift, j) * load(now[AIM], j)
        add(scratch[_BY_AIM], j, load(by_shift, j) * pull)
    add(by_row, at.GAIN, by_pull * load(noted, MISS) * inverse)
    return by_pull * row[at.GAIN] * inverse, 0 - by_pull * pull * inverse


@inlined
def _cone_push_back(
    row: Floats, now: Floats, noted: Floats, scratch: Floats, by_row: Floats
) -> None:
    gap, length, chosen = load(now[NEAR_GAP], 0), load(noted, NEAR_LENGTH), load(noted, CHOSEN)
    share, inverse = above(gap, 0.0) * (1 / row[at.BOUND]), 1 / length
    full, taper = _push_of(row, gap, length, chosen)[0], above(1 - share * share, 0.0)
    amount, by_amount = full * taper * inverse, spread(0.0)
    for j in range(now.shape[1]):
        by_amount -= load(scratch[_BY_SHIFT], j) * load(now[NEAR_NORMAL], j)
        store(scratch[_SPARE], j, 0 - load(scratch[_BY_SHIFT], j) * amount)
    by_gap, by_length = _push_back(row, gap, length, chosen, by_amount * taper * inverse, by_row)
    by_share = if_less(0.0, taper, by_amount * full * inverse * share * (-2 / row[at.BOUND]), 0.0)
    by_gap += by_share
    add(by_row, at.BOUND, by_gap - by_share * share)
    by_soft = cone_lead_back(
        now[AHEAD], row[at.PUSH_SOFT], now[NEAR_NORMAL], row[at.BOUND] - gap, 0 - by_gap,
        by_length - by_amount * amount * inverse, scratch[_SPARE], scratch[_BY_AHEAD],
    )  # fmt: skip
    add(by_row, at.PUSH_SOFT, by_soft)


@inlined
def _move_back(row: Floats, now: Floats, noted: Floats, scratch: Floats, by_row: Floats) -> Lanes:
    """From the position and the weight, to the shift and the aim. Returns that in its length."""
    size, by_position, precision = now.shape[1], scratch[_BY_POSITION], 1 / row[at.NOISE]
    by_total, projection = summed(by_position), spread(0.0)
    by_along, by_noise = spread(0.0), spread(0.0)
    add(by_row, at.NOISE_ALL, by_total * summed(now[MOVE]))
    for j in range(size):
        move = load(now[MOVE], j)
        by_move = row[at.NOISE] * load(by_position, j) + row[at.NOISE_ALL] * by_total - move
        store(scratch[_BY_SHIFT], j, by_move * precision)
        by_noise += load(by_position, j) * move - by_move * load(now[SHIFT], j) * precision**2
        by_along += by_move * load(now[AIM], j)
        projection += load(now[DRAW], j) * load(now[AIM], j)
    add(by_row, at.NOISE, by_noise)
    inverse = 1 / load(noted, AIM_LENGTH)
    factor = (row[at.SHRINK] - 1) * inverse
    add(by_row, at.SHRINK, by_along * projection * inverse)
    for j in range(size):
        by_move = load(scratch[_BY_SHIFT], j) * row[at.NOISE]
        store(scratch[_BY_AIM], j, factor * (by_move * projection + by_along * load(now[DRAW], j)))
    return 0 - by_along * factor * projection * inverse
