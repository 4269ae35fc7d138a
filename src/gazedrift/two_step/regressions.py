"""The supplement's regressions of first gazes and of choices: Tables 3 to 8."""

from typing import Literal

import numpy as np
import pandas as pd

from gazedrift.analysis import (
    CoefficientTable,
    Regression,
    clustered_logit,
    mixed_logit,
    own_slopes,
)
from gazedrift.errors import listed, unknown_name
from gazedrift.inference.replicas import Result
from gazedrift.two_step.estimates import GROUPS, MODEL_BASED, main_trials, steps_of
from gazedrift.two_step.measures import first_gazes, gaze_measures, usual_lookers

Value = Literal["q", "expected", "accumulated"]
By = Literal["group", "w"] | None
_OUTLYING = 50  # times the others' typical slope
_VALUES = {"q": "QB - QA", "expected": "EVB - EVA", "accumulated": "EVB - EVA (rewards so far)"}
_BY: dict[By, str] = {"group": "Model-based", "w": "w"}
_TIMES = " \N{MULTIPLICATION SIGN} "
_CHOICES = (
    "Mixed logits of choosing B in trials with two or more gazes, with dwell time in units of "
    "100 ms. Every term that varies within people is random by person."
)


def first_gaze_regression(fit: Result) -> CoefficientTable:
    """Table 3: whether the first gaze goes to the higher Q-value, with errors clustered by person.

    If someone's own slope is over 50 times the others' median, further columns leave them out.
    """
    rows = first_gazes(_main(fit, 1))
    better, gap = rows["first_better"].to_numpy(), rows["gap"].to_numpy()
    person, people = pd.factorize(rows["subject"])
    slopes = pd.Series(np.abs(own_slopes(better, gap, person))).dropna().sort_values()
    outlying = len(slopes) > 2 and slopes.iloc[-1] > _OUTLYING * slopes.iloc[:-1].median()
    subsets, outlier = {"all data": person >= 0}, "Nobody's own slope is an outlier."
    if outlying:
        subsets["without outlier"] = person != slopes.index[-1]
        outlier = f"The outlier is subject {people[slopes.index[-1]]}."
    models = {}
    for by in _contrasts(rows):
        terms = {"abs(QB - QA)": gap}
        if by:
            kind = _kind(rows, by)
            terms |= {_BY[by]: kind, f"abs(QB - QA){_TIMES}{_BY[by]}": gap * kind}
        for name, kept in subsets.items():
            own = {term: x[kept] for term, x in terms.items()}
            models[_heading(by, name)] = clustered_logit(better[kept], own, person[kept])
    caption = (
        "Looking first at the symbol with the higher Q-value, after Supplementary Table 3. Logits "
        f"with errors clustered by person. {outlier}"
    )
    return CoefficientTable("first_gaze", caption, models, fit.data.simulated)


def choice_regression(
    measures: pd.DataFrame,
    value: Value = "q",
    by: By = "group",
    exactly_two: bool = False,
) -> Regression:
    """One column of Tables 4 to 8, on any rows of `gaze_measures`.

    Args:
        measures: Those with two or more gazes are used. The first stage's model has a term for
            the previous choice.
        value: Which difference in value is a predictor.
        by: What the last gaze and its dwell time interact with.
        exactly_two: Keeps trials with two gazes. The last then implies the first, which is dropped.
    """
    for given, known in ((value, _VALUES), (by or "w", _BY)):
        if given not in known:
            raise unknown_name("predictor", given, map(str, known))
    rows = measures[measures["gazes"] == 2 if exactly_two else measures["gazes"] >= 2]
    last, dwell = rows["last_b"].to_numpy(), rows["last_dwell"].to_numpy() / 100
    terms = {_VALUES[value]: rows[value].to_numpy()}
    if measures["previous_b"].notna().any():
        terms["B chosen at t - 1"] = rows["previous_b"].to_numpy()
    if not exactly_two:
        terms["First gaze on B"] = rows["first_b"].to_numpy()
    gaze = {
        "Last gaze on B": last,
        "Last dwell": dwell,
        f"Last gaze on B{_TIMES}Last dwell": last * dwell,
    }
    terms |= gaze
    within = list(terms)
    if by:
        kind = _kind(rows, by)
        terms |= {_BY[by]: kind} | {
            f"{_BY[by]}{_TIMES}{name}": kind * x for name, x in gaze.items()
        }
    return mixed_logit(rows["chose_b"].to_numpy(), terms, pd.factorize(rows["subject"])[0], within)


def choice_tables(fit: Result) -> dict[str, CoefficientTable]:
    """Tables 4 to 8, and the main text's table that 4 and 8 vary, for the stages with gaze."""
    steps = steps_of(fit)
    tables: list[tuple[str, str, dict[str, Regression]]] = []
    if steps.has_gaze(1):
        rows = _main(fit, 1)
        true = rows["expected"].notna().all()
        source = "the true chances of reward" if true else "the rewards so far"
        usual = usual_lookers(rows)
        left_out = listed(rows.loc[~usual, "subject"].unique()) or "nobody"
        tables += [
            ("first_choice", "First-stage choices on Q-values.", _by_gazes(rows, "q")),
            (
                "first_choice_expected_value",
                f"First-stage choices on values from {source}, after Supplementary Table 4.",
                _by_gazes(rows, "expected" if true else "accumulated"),
            ),
            (
                "first_choice_usual_lookers",
                "First-stage choices without the people whose share of trials with no gaze is "
                f"above average ({left_out}), after Supplementary Table 8.",
                _by_group(rows[usual]),
            ),
        ]
    if steps.has_gaze(2):
        rows = _main(fit, 2)
        subsets = {"": rows, "common": rows[rows["common"] == 1], "rare": rows[rows["common"] == 0]}
        for number, (kind, part) in enumerate(subsets.items(), start=5):
            which = f" that follow {kind} transitions" * bool(kind)
            heading = f"Second-stage choices{which}, after Supplementary Table {number}."
            tables.append((f"second_choice_{kind}".rstrip("_"), heading, _by_group(part)))
    return {
        name: CoefficientTable(name, f"{heading} {_CHOICES}", models, steps.simulated)
        for name, heading, models in tables
    }


def _main(fit: Result, stage: int) -> pd.DataFrame:
    return gaze_measures(fit, stage)[main_trials(fit.data, stage)]


def _contrasts(rows: pd.DataFrame) -> list[By]:
    return list(_BY) if rows["group"].nunique() > 1 else [None]


def _kind(rows: pd.DataFrame, by: By) -> np.ndarray:
    """NaN for people whom the fit left out."""
    kind = rows["group"] == MODEL_BASED if by == "group" else rows["w"]
    return np.where(rows["w"].notna(), kind, np.nan)


def _heading(by: By, subset: str) -> str:
    return f"By {by}, {subset}" if by else subset.capitalize()


def _by_gazes(rows: pd.DataFrame, value: Value) -> dict[str, Regression]:
    return {
        _heading(by, gazes): choice_regression(rows, value, by, exactly_two=gazes == "2 gazes")
        for by in _contrasts(rows)
        for gazes in ("2+ gazes", "2 gazes")
    }


def _by_group(rows: pd.DataFrame) -> dict[str, Regression]:
    by = _contrasts(rows)[0]
    models = {"All data": choice_regression(rows, by=by)}
    for group in GROUPS if by else ():
        models[group.capitalize()] = choice_regression(rows[rows["group"] == group], by=None)
    return models
