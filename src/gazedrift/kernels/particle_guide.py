"""Steers particles towards the chosen wall and off the others; and the same backwards."""

from gazedrift.arrays import Floats
from gazedrift.kernels import particle_schedule as at
from gazedrift.kernels.compilation import inlined
from gazedrift.kernels.lanes import Lanes, if_less, load, spread, store
from gazedrift.kernels.particle_schedule import Walls
from gazedrift.kernels.particle_tape import (
    AHEAD,
    AIM,
    AIM_LENGTH,
    BY_AHEAD,
    BY_AIM,
    BY_END,
    BY_POSITION,
    BY_SHIFT,
    CHOSEN,
    END,
    MISS,
    MOVE,
    NEAR_GAP,
    NEAR_LENGTH,
    NEAR_NORMAL,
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
    push,
    summed,
)


@inlined
def take_aim(row: Floats, bound: float, walls: Walls, now: Floats, noted: Floats) -> None:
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
def take_aim_back(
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
            add(scratch[BY_END], j, 0 - by_miss * load(now[AIM], j))
        return
    margin, spare = table[k, at.MARGIN], 2 - load(noted, AIM_LENGTH)
    lead = table[-1, at.BOUND] - load(noted, MISS) - margin * spare
    by_soft = cone_lead_back(
        now[END], table[k, at.AIM_SOFT], now[AIM], lead, 0 - by_miss, by_length + by_miss * margin,
        scratch[BY_AIM], scratch[BY_END],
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
def steer(row: Floats, final_bound: float, walls: Walls, now: Floats, noted: Floats) -> None:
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
def steer_back(
    table: Floats, k: int, walls: Walls, now: Floats, noted: Floats, scratch: Floats, slopes: Floats
) -> tuple[Lanes, Lanes]:
    """Returns the derivatives in the miss and in the aim's length."""
    row, by_row, size = table[k], slopes[k], now.shape[1]
    by_shift, by_ahead, spare = scratch[BY_SHIFT], scratch[BY_AHEAD], scratch[SPARE]
    clear(by_ahead)
    if walls.cone:
        _cone_push_back(row, now, noted, scratch, by_row)
    else:
        clear(spare)
        less_leads(walls, by_shift, spare)
        for w in range(size):
            chosen, by_push = spread(1.0 * (w == 0 and walls.answered)), load(spare, w) / walls.own
            gap, length = load(now[NEAR_GAP], w), spread(walls.own)
            store(spare, w, _push_back(row, gap, length, chosen, by_push, by_row)[0])
        add(by_row, at.BOUND, summed(spare))
        less_leads(walls, spare, by_ahead)
    for j in range(size):
        add(scratch[BY_POSITION], j, load(by_ahead, j))
        add(by_shift, j, load(by_ahead, j))

    if not walls.cone:
        gaps = by_ahead
        flat_gaps(walls, now[END], table[-1, at.BOUND], gaps)
        clear(spare)
        less_leads(walls, by_shift, spare)
        for w in range(size):
            excess = above(row[at.MARGIN] - load(gaps, w), 0.0) * (
                1.0 - (w == 0 and walls.answered)
            )
            add(by_row, at.PULL, load(spare, w) * excess)
            store(spare, w, if_less(0.0, excess, -row[at.PULL] * load(spare, w), 0.0))
        add(by_row, at.MARGIN, 0 - summed(spare))
        add(slopes[-1], at.BOUND, summed(spare))
        less_leads(walls, spare, scratch[BY_END])

    inverse, by_pull = 1 / load(noted, AIM_LENGTH), spread(0.0)
    pull = load(noted, MISS) * row[at.GAIN] * inverse
    for j in range(size):
        by_pull += load(by_shift, j) * load(now[AIM], j)
        add(scratch[BY_AIM], j, load(by_shift, j) * pull)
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
        by_amount -= load(scratch[BY_SHIFT], j) * load(now[NEAR_NORMAL], j)
        store(scratch[SPARE], j, 0 - load(scratch[BY_SHIFT], j) * amount)
    by_gap, by_length = _push_back(row, gap, length, chosen, by_amount * taper * inverse, by_row)
    by_share = if_less(0.0, taper, by_amount * full * inverse * share * (-2 / row[at.BOUND]), 0.0)
    by_gap += by_share
    add(by_row, at.BOUND, by_gap - by_share * share)
    by_soft = cone_lead_back(
        now[AHEAD], row[at.PUSH_SOFT], now[NEAR_NORMAL], row[at.BOUND] - gap, 0 - by_gap,
        by_length - by_amount * amount * inverse, scratch[SPARE], scratch[BY_AHEAD],
    )  # fmt: skip
    add(by_row, at.PUSH_SOFT, by_soft)
