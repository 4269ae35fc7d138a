"""Every number in the text of Krajbich & Rangel 2011, beside ours."""

from collections.abc import Mapping

import pandas as pd

_ALPHA = 0.05


def numbers(
    tables: Mapping[str, pd.DataFrame], model: str, two_options: pd.DataFrame, excess: float
) -> pd.DataFrame:
    """The columns are quantity, paper, ours, agreement and meaning."""
    share = tables["descriptives"].set_index("quantity")["value"].to_dict()
    pairs = two_options.set_index("quantity")["value"].to_dict()
    shorter = tables["duration_contrasts"].set_index("contrast").to_dict("index")
    slope = tables["regressions"].set_index(["regression", "term"]).to_dict("index")
    fit = tables["goodness_of_fit"].set_index(["model", "curve", "test"])["p"].to_dict()

    shares = [
        ("best_chosen", "72", share["best_chosen"], "% of trials"),
        ("worst_chosen", "6", share["worst_chosen"], "% of trials"),
        (
            "best_chosen_two_options",
            "78",
            pairs["best_chosen_if_unequal"],
            "% of unequal pairs, 2010",
        ),
        ("first_at_centre", "46", share["first_at_center"], "% of first fixations"),
        ("second_at_centre", "16", share["second_at_center"], "% of second fixations"),
        ("all_seen", "83", share["all_seen"], "% of trials, mean of people"),
        ("excess_fixations", "0.6", excess, "per trial; the paper's measure may differ"),
    ]
    rows = [_estimate(*each) for each in shares]
    for name, printed, p in (
        ("first", "161", 1e-7),
        ("second", "122", 1e-8),
        ("last", "59", 0.032),
    ):
        ours = shorter[f"{name}_shorter"]
        rows.append(
            _estimate(f"{name}_shorter", printed, ours["difference"], "ms below middle fixations")
        )
        rows.append(_p_value(f"{name}_shorter_p", p, ours["p"], "paired t test"))

    middle, margin = "middle_duration", ("middle_duration_by_margin", "best_minus_middle")
    for name, printed, p, term, meaning in (
        ("rt_slope", "-145", 0.001, ("rt", "difficulty"), "ms per rating"),
        ("middle_on_value", "-6.6", 0.35, (middle, "value"), "ms per rating"),
        ("middle_on_difficulty", "-7.5", 0.21, (middle, "difficulty"), "ms per rating"),
        ("middle_on_relative_value", "18.5", 0.0005, (middle, "relative_value"), "ms per rating"),
        ("middle_on_best_minus_middle", "-13.8", 0.018, margin, "ms per rating"),
        ("fig3b_slope", "-0.26", 0.0012, ("advantage_before_last", "last_duration"), "ms per ms"),
    ):  # fmt: skip
        rows.append(_estimate(name, printed, slope[term]["estimate"], meaning))
        bound = "; the paper gives an upper bound" * (name == "rt_slope")
        rows.append(_p_value(f"{name}_p", p, slope[term]["p"], f"mixed model{bound}"))
    for name, p, term in (
        ("fig3c_logit_p", 1e-14, ("choice_by_gaze", "time_advantage")),
        ("fig3e_logit_p", 1e-5, ("first_seen_chosen", "first_duration")),
        ("first_fixation_on_value_p", 0.23, ("looked_at_first", "value")),
    ):
        bound = "; the paper gives an upper bound" * name.startswith("fig")
        rows.append(_p_value(name, p, slope[term]["p"], f"mixed logit{bound}"))

    for figure, curve, printed_p in (
        ("2a", "choice_by_relative_value", [0.74]),
        ("2b", "choice_by_value_over_worst", [0.64]),
        ("2c", "rt_by_difficulty", [0.31, 0.13]),
        ("2d", "fixations_by_difficulty", [0.17, 1e-8]),
        ("3a", "last_fixation_chosen", [0.02]),
        ("3b", "time_advantage_by_last_duration", [0.06, 0.04]),
        ("3c", "choice_by_time_advantage", [0.56]),
        ("3e", "choice_by_first_duration", [0.56]),
    ):
        tests = ["chi-squared"] if len(printed_p) == 1 else ["slope t", "intercept t"]
        for test, p in zip(tests, printed_p, strict=True):
            name = f"fig{figure}_fit" + (f"_{test[:-2]}" if test.endswith(" t") else "") + "_p"
            rows.append(_p_value(name, p, fit[model, curve, test], f"goodness of fit, {test}"))
    return pd.DataFrame(rows, columns=["quantity", "paper", "ours", "agreement", "meaning"])


def _estimate(name: str, printed: str, ours: float, meaning: str) -> tuple[object, ...]:
    same = round(ours, len(printed.partition(".")[2])) == float(printed)
    return name, float(printed), ours, "same" if same else "differs", meaning


def _p_value(name: str, printed: float, ours: float, meaning: str) -> tuple[object, ...]:
    same = (printed < _ALPHA) == (ours < _ALPHA)
    return name, printed, ours, "same conclusion" if same else "other conclusion", meaning
