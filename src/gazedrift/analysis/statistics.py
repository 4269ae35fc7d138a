"""The 2011 paper's descriptive figures, regressions and paired tests."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gazedrift.analysis.curve import Curve
from gazedrift.analysis.curves import FIXATIONS_SHOWN, GAZE_SHARES
from gazedrift.analysis.mixed import mixed_model
from gazedrift.arrays import Floats
from gazedrift.data.data import DEADLINE, Data
from gazedrift.data.measures import Measures
from gazedrift.data.shares import require_sequence

_TEST = ["difference", "se", "t", "df", "p"]
_UNORDERED = ("choice", "choice_by_gaze", "rt", "rt_by_total")  # regressions that need no sequence


def descriptives(data: Data) -> pd.DataFrame:
    """How often people choose the best and the worst, where they look first, and what they see."""
    m = Measures(data)
    chosen, unequal = m.of(m.values, m.choice), m.descending[:, 0] > m.worst
    best, all_seen = chosen == m.descending[:, 0], (m.dwell > 0).sum(axis=1) == m.size
    shares = {
        "best_chosen": best,
        "best_chosen_if_unequal": best[unequal],
        "worst_chosen": (chosen == m.worst) & ~best,
        **({"last_seen_chosen": m.gaze[m.last] == m.choice} if m.ordered else {}),
        "all_seen": m.by_person(all_seen),
        **({"deadline_missed": m.missed} if DEADLINE in data.trials else {}),
    }
    for number, ordinal in enumerate(("first", "second") * m.ordered, start=1):
        gaze = m.gaze[m.number == number]
        shares |= {f"{ordinal}_at_{name}": gaze == i for i, name in enumerate(m.options)}
    rows = [(name, 100 * pd.Series(cases).mean(), "%") for name, cases in shares.items()]
    rows += [("mean_rt", m.rt.mean(), "ms")]
    rows += [("mean_fixations", m.count.mean(), "per trial")] * m.ordered
    return pd.DataFrame(rows, columns=["quantity", "value", "unit"])


def regressions(data: Data, random_slopes: bool = True) -> pd.DataFrame:
    """The paper's mixed-effects regressions, with one row per slope.

    Args:
        data: The study. With gaze shares alone, it gets those that need no single fixation.
        random_slopes: Whether people differ in their slopes, and not only in their intercepts.
            Without, p values are too small; the paper's own figures were made that way.
    """
    m = Measures(data)
    middle = np.flatnonzero(m.kinds["middle"])
    trial, gaze = m.owner[middle], m.gaze[middle]
    value, relative = m.values[trial, gaze], m.relative[trial, gaze]
    margin = (m.descending[:, 0] - m.descending[:, 1])[trial]
    first_seen = (m.gaze[m.first][:, None] == np.arange(len(m.options))).ravel()
    each_option = np.repeat(m.person, len(m.options))
    logistic = {
        "choice": (m.left_chosen, {"relative_value": m.relative[:, 0]}, m.person),
        "choice_by_gaze": (m.left_chosen, {"time_advantage": m.time_advantage[:, 0]}, m.person),
        "first_seen_chosen": (m.first_chosen, {"first_duration": m.duration[m.first]}, m.person),
        "looked_at_first": (first_seen * 1.0, {"value": m.values.ravel()}, each_option),
    }
    linear = {
        "rt": (m.rt, {"difficulty": m.ease}, m.person),
        "rt_by_total": (m.rt, {"difficulty": m.ease, "total_value": m.total}, m.person),
        "fixations": (m.count * 1.0, {"difficulty": m.ease}, m.person),
        "advantage_before_last": (
            m.advantage_before_last,
            {"last_duration": m.duration[m.last]},
            m.person,
        ),
        "middle_duration": (
            m.duration[middle],
            {"value": value, "difficulty": m.ease[trial], "relative_value": relative},
            m.person[trial],
        ),
    }
    if len(m.options) > 2:
        predictors = {"value": value, "best_minus_middle": margin, "relative_value": relative}
        linear["middle_duration_by_margin"] = (m.duration[middle], predictors, m.person[trial])
    tables = {
        (name, kind): mixed_model(y, x, person, kind == "logistic", random_slopes)[1:]
        for kind, models in (("logistic", logistic), ("linear", linear))
        for name, (y, x, person) in models.items()
        if m.ordered or name in _UNORDERED
    }
    names = ["regression", "kind"]
    return pd.concat(tables, names=names).reset_index(names).reset_index(drop=True)


def duration_contrasts(data: Data) -> pd.DataFrame:
    """How many ms shorter first, second and last fixations are than middle ones, within people."""
    m = _in_order(data, "duration_contrasts")
    means = {
        kind: m.by_person(m.duration[which], m.person[m.owner[which]])
        for kind, which in m.kinds.items()
    }
    middle = means.pop("middle")
    rows = [(f"{kind}_shorter", *_t_test(middle - mean)) for kind, mean in means.items()]
    return pd.DataFrame(rows, columns=["contrast", *_TEST])


def gaze_preferences(data: Data) -> pd.DataFrame:
    """Tests of Fig. 4's shares against chance, over people, for the two extremes of each panel.

    `mark` is * at p < 0.05, ** after Bonferroni's correction for the tests of one panel, and
    *** after that for all four.
    """
    m = _in_order(data, "gaze_preferences")
    rows = [row for curve in GAZE_SHARES for row in _against_chance(m, curve)]
    table = pd.DataFrame(rows, columns=["curve", "series", "x", *_TEST])
    per_panel = 2 * FIXATIONS_SHOWN
    levels = 0.05 / np.array([1, per_panel, per_panel * len(GAZE_SHARES)])
    return table.assign(mark=["*" * int((p < levels).sum()) for p in table["p"]])


def first_look_and_choice(data: Data) -> pd.DataFrame:
    """Across people, the correlation of looking at an option first with choosing it."""
    m = _in_order(data, "first_look_and_choice")
    rows = []
    for option, name in enumerate(m.options):
        chance = np.where(m.offered[:, option], m.chance(option), np.nan)
        shares = [m.by_person((each == option) - chance) for each in (m.gaze[m.first], m.choice)]
        looks, choices = (each[~np.isnan(each)] for each in shares)
        df, r, p = len(looks) - 2, np.nan, np.nan
        if df > 0 and min(np.ptp(looks), np.ptp(choices)) > 1e-9:
            r = np.corrcoef(looks, choices)[0, 1]
            p = 2 * stdtr(df, -abs(r) * np.sqrt(df / max(1 - r * r, 1e-300)))
        rows.append((name, r, max(df, 0), p))
    return pd.DataFrame(rows, columns=["option", "r", "df", "p"])


def _in_order(data: Data, analysis: str) -> Measures:
    m = Measures(data)
    require_sequence(data, analysis)
    return m


def _against_chance(m: Measures, curve: Curve) -> list[tuple[object, ...]]:
    x, y, person, _, series, chance = curve.observe(m, m.widths)
    rows: list[tuple[object, ...]] = []
    for extreme in (0, -1):
        beyond = y[extreme] - chance(extreme)
        for number in np.unique(x):
            excess = m.by_person(beyond[x == number], person[x == number])
            if np.isfinite(excess).sum() >= len(m.people) / 2:
                rows.append((curve.name, series[extreme], float(number), *_t_test(excess)))
    return rows


def _t_test(differences: Floats) -> tuple[float, float, float, int, float]:
    """Two-sided, against 0, over the people who have a value."""
    known = pd.Series(differences).dropna()
    df = max(len(known) - 1, 0)
    mean, se = float(known.mean()), float(known.std() / np.sqrt(df + 1))
    t = mean / se if se > 0 else np.nan
    return mean, se, t, df, float(2 * stdtr(df, -abs(t)))
