"""hBayesDM's layout, whose second choices from 1 to 4 imply the state."""

from gazedrift.two_step.steps import REWARD_CHANCES

NAMES = {
    "subjid": "subject",
    "level1_choice": "choice1",
    "level2_choice": "choice2",
    **dict(zip(("a1prob", "a2prob", "b1prob", "b2prob"), REWARD_CHANCES, strict=True)),
}
