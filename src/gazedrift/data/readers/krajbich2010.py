"""The two-option layout of Krajbich, Armel & Rangel 2010."""

from gazedrift.data.table import Table

NAME = "The two-option layout of Krajbich, Armel & Rangel 2010"
_NAMES = {"leftrating": "value_left", "rightrating": "value_right", "event_duration": "duration"}
COLUMNS: tuple[str, ...] = ("subject", "trial", "rt", "choice", "roi", *_NAMES)
CODES: dict[str, dict[float, str]] = {
    "choice": {1: "left", 0: "right"},
    "gaze": {1: "left", 2: "right"},
}
_DERIVED = ("fix_num", "computed_rt", "num_fixations", "rev_fix_num", "temp", "corr_fix_duration")


def to_native(table: Table) -> Table:
    table = table.in_order_of("fix_num").in_turn(list(_NAMES)[:2])
    table = table.with_column("choice", table.coded("choice", CODES["choice"]))
    table = table.with_column("roi", table.coded("roi", CODES["gaze"]))
    return table.renamed({**_NAMES, "roi": "gaze"}, drop=_DERIVED)
