"""The three-option layout of Krajbich & Rangel 2011."""

from gazedrift.data.table import Table

NAME = "The three-option layout of Krajbich & Rangel 2011"
_NAMES = {
    "rating1": "value_left",
    "rating2": "value_center",
    "rating3": "value_right",
    "eventduration": "duration",
}
_CHOICES = {"choice1": "left", "choice2": "center", "choice3": "right"}
_REGIONS = {"leftroi": "left", "middleroi": "center", "rightroi": "right"}
CODES = {"choice": _CHOICES, "gaze": _REGIONS}
COLUMNS: tuple[str, ...] = ("subject", "trial", "rt", *_NAMES, *_CHOICES, *_REGIONS)
_DERIVED = ("fix_num", "roirating", "chosenrating", "num_fixations", "rev_fix_num")


def to_native(table: Table) -> Table:
    table = table.in_order_of("fix_num").in_turn(list(_NAMES)[:3])
    table = table.with_column("choice", table.one_hot(_CHOICES))
    table = table.with_column("gaze", table.one_hot(_REGIONS))
    return table.renamed(_NAMES, drop=(*_DERIVED, *_CHOICES, *_REGIONS))
