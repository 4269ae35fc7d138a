"""Where a walk of particles keeps what its backward pass needs."""

# What each step leaves on the tape, with a row per option
# END is where the particle would end without more noise, and AHEAD where the step would, unpushed.
POSITION, END, AHEAD, AIM, DRAW, MOVE, SHIFT, GAP, BY_GAP, NEAR_GAP, NORMAL, NEAR_NORMAL = range(12)
SLOTS = 12
MISS, AIM_LENGTH, LENGTH, BY_LENGTH, NEAR_LENGTH, CHOSEN, BY_MISS, LEAD = range(8)  # a row each
NOTES = 8
BY_POSITION, BY_SHIFT, BY_AIM, BY_END, BY_AHEAD, SPARE = range(6)
SCRATCH = 6
