"""The logits against lme4 and statsmodels, on data that defeats them, and as printed tables."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from mixed_cases import logit_case
from scipy.optimize import approx_fprime

from gazedrift.analysis import (
    CoefficientTable,
    Regression,
    clustered_logit,
    mixed_logit,
    own_slopes,
)
from gazedrift.analysis.laplace import Laplace
from gazedrift.analysis.logits import Rows
from gazedrift.errors import InputError

LME4 = pd.read_csv(Path(__file__).parent / "reference" / "mixed_logits.csv")
LME4_STOPS_SHORT = ["choice", "choice_singular"]
RNG = np.random.RandomState(1)
PERSON = np.repeat(np.arange(12), 50)
X, FLAG = RNG.normal(size=600), (RNG.rand(600) < 0.2) * 1.0
Y = (RNG.normal(size=12)[PERSON] + X + RNG.logistic(size=600) > 0) * 1.0
TIMES = "\N{MULTIPLICATION SIGN}"
AWKWARD = ["<b>x</b>", "=1+1", "a_b & 5%", r"\input{x}", "[x]", f"|a - b| {TIMES} c:d", "*θ é 中"]


def numbers(fit):
    return fit.table[["estimate", "se", "p"]].to_numpy()


def with_constant(*columns):
    return sm.add_constant(np.column_stack(columns))


@pytest.mark.parametrize("case", LME4["case"].unique())
def test_mixed_logits_agree_with_lme4(case):
    ours, lme4 = mixed_logit(*logit_case(case)), LME4[LME4["case"] == case]
    first = lme4.iloc[0]
    gain = ours.loglik - first["loglik"]
    assert -1e-4 < gain < (0.5 if case in LME4_STOPS_SHORT else 1e-4)
    criteria = [first["aic"] - 2 * gain, first["bic"] - 2 * gain]
    assert [ours.aic, ours.bic] == pytest.approx(criteria)
    theirs, tolerance = lme4[["estimate", "se"]].to_numpy(), 1e-3
    if case in LME4_STOPS_SHORT:
        tolerance = 0.03
    assert numbers(ours)[:, :2] == pytest.approx(theirs, abs=tolerance)
    assert ours.status == ("singular" if first["singular"] else "ok")


def test_the_gradient_is_that_of_the_value_also_when_one_person_has_most_rows():
    rows = Rows(Y, with_constant(X, FLAG), np.maximum(PERSON - 7, 0))
    assert len(rows.x) > rows.people
    laplace = Laplace(rows, rows.x[:, :2])

    def at(point):
        return laplace(point[:3], point[3:].reshape(2, 2))

    point = np.array([0.2, 0.8, -0.3, 0.9, 0.2, -0.4, 0.5])
    _, by_fixed, by_factor = at(point)
    slow = approx_fprime(point, lambda point: at(point)[0], 1e-6)
    assert np.r_[by_fixed, by_factor.ravel()] == pytest.approx(slow, abs=1e-3)


@pytest.mark.parametrize("fit", [mixed_logit, clustered_logit])
def test_order_labels_units_missing_rows_and_collinear_terms_change_nothing(fit):
    plain = fit(Y, {"x": X, "flag": FLAG}, PERSON)
    order = np.random.RandomState(2).permutation(602)
    y, x = np.r_[Y, np.nan, 1][order], np.r_[X, 0, np.nan][order]
    predictors = {"x": x * 1e6, "again": 1 - x, "flag": np.r_[FLAG, 0, 0][order]}
    messy = fit(y, predictors, np.r_[50 - 7 * PERSON, 99, 99][order])
    assert list(messy.table["term"]) == ["Intercept", "x", "again", "flag"]
    assert np.isnan(numbers(messy)[2]).all()
    rescaled = numbers(messy)[[0, 1, 3]] * [[1, 1, 1], [1e6, 1e6, 1], [1, 1, 1]]
    assert rescaled == pytest.approx(numbers(plain), abs=1e-4)
    assert (messy.observations, messy.people, messy.bic) == (600, 12, pytest.approx(plain.bic))


@pytest.mark.parametrize("fit", [mixed_logit, clustered_logit])
def test_one_person_gets_a_plain_logit(fit):
    ours, plain = fit(Y, {"x": X}, 0 * PERSON), sm.Logit(Y, with_constant(X)).fit(disp=0)
    assert pytest.approx(np.array([plain.params, plain.bse, plain.pvalues])) == numbers(ours).T
    assert [ours.loglik, ours.aic, ours.bic] == pytest.approx([plain.llf, plain.aic, plain.bic])
    assert ours.status == "ok"


def test_clustered_errors_agree_with_statsmodels():
    ours = clustered_logit(Y, {"x": X, "group": PERSON % 2}, PERSON)
    theirs = sm.Logit(Y, with_constant(X, PERSON % 2)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": PERSON}, use_t=True
    )
    assert pytest.approx(np.array([theirs.params, theirs.bse, theirs.pvalues])) == numbers(ours).T


@pytest.mark.parametrize("fit", [mixed_logit, clustered_logit])
@pytest.mark.parametrize(
    "y",
    [Y[:0], Y[:3], Y * np.nan, Y * 0, (X > 0) * 1.0, np.maximum(Y, FLAG)],
    ids=["no rows", "three rows", "all missing", "constant", "separated", "quasi-separated"],
)
def test_data_without_an_estimate_gets_none(fit, y):
    result = fit(y, {"x": X[: len(y)], "flag": FLAG[: len(y)]}, PERSON[: len(y)])
    assert result.status == "not estimable"
    assert np.isnan([*numbers(result).ravel(), result.loglik, result.aic, result.bic]).all()


@pytest.mark.parametrize("y", [PERSON % 4 > 0, PERSON / 12 < X, X * (PERSON % 2 - 0.5) > 0])
def test_separation_within_each_person_gives_no_estimates(y):
    result = mixed_logit(y * 1.0, {"x": X}, PERSON)
    assert result.status == "not converged"
    assert np.isnan(numbers(result)).all()


def test_too_few_people_are_not_passed_off_as_enough():
    two = PERSON // 6
    assert mixed_logit(Y, {"x": X}, two).status == "singular"
    assert mixed_logit(Y, {"x": X, "group": two}, two, ["x"]).status == "not estimable"
    for fit in [
        clustered_logit(Y, {"x": X}, two),
        clustered_logit(Y, {"alone": PERSON == 3}, PERSON),
        clustered_logit(Y * (PERSON == 3), {"x": X}, PERSON),
    ]:
        assert fit.status == "singular"
        assert fit.table["se"].isna().all()


def test_mistakes_in_the_call_are_named():
    with pytest.raises(InputError, match="0 or 1, but one is 2"):
        mixed_logit(Y + 1, {"x": X}, PERSON)
    with pytest.raises(InputError, match="no predictor 'z'"):
        mixed_logit(Y, {"x": X}, PERSON, ["z"])
    with pytest.raises(InputError, match="x has 599 rows"):
        own_slopes(Y, X[1:], PERSON)


def test_own_slopes_are_each_persons_logit():
    y = np.select([PERSON == 0, PERSON == 1, PERSON == 2], [X > 0, 1, np.nan], Y)
    slopes = own_slopes(y[::-1], np.where(PERSON == 3, 1, X)[::-1], 3 * PERSON[::-1])
    assert slopes[0] > 100
    assert np.isnan(slopes[1:4]).all()
    fits = [sm.Logit(Y[i == PERSON], with_constant(X[i == PERSON])) for i in range(4, 12)]
    assert slopes[4:] == pytest.approx([fit.fit(disp=0).params[1] for fit in fits])
    assert own_slopes(Y[:0], X[:0], PERSON[:0]).shape == (0,)


def regression(rows, status="ok"):
    table = pd.DataFrame(rows, columns=["term", "estimate", "se", "p"])
    return Regression(table, status, -1057.414, 2192.828, 2432.121, 3415, 43)


@pytest.fixture
def table():
    first = [("Intercept", -2 / 3, 0.13, 1e-4), ("tiny", 3.1e-7, 0.0042, 0.07)]
    second = [("Intercept", 1, 0.5, 0.04), ("huge", 2.5e9, 120, 0.002), ("tiny", *[np.nan] * 3)]
    models = {"A": regression(first), "B": regression(second, "singular")}
    return CoefficientTable("table_2", "Staying", models)


@pytest.fixture
def awkward():
    model = regression([(text, -1.5e-7, 0.5, 0.07) for text in AWKWARD])
    failed = mixed_logit(Y[:0], {}, PERSON[:0])
    models = dict.fromkeys([*AWKWARD[:5], "term"], model) | {"failed": failed}
    return CoefficientTable("awkward", "\n\n".join(AWKWARD), models)


def test_a_table_has_the_supplements_form(table):
    assert table.formatted().to_numpy().tolist() == [
        ["Intercept", "-0.67***", "1.00*"],
        ["", "(0.13)", "(0.50)"],
        ["tiny", "3.1e-07†", "n/a"],
        ["", "(0.0042)", ""],
        ["huge", "", "2.50e+09**"],
        ["", "", "(120.00)"],
        ["AIC", "2192.83", "2192.83"],
        ["BIC", "2432.12", "2432.12"],
        ["Log-likelihood", "-1057.41", "-1057.41"],
        ["Observations", "3415", "3415"],
        ["People", "43", "43"],
        ["Status", "ok", "singular"],
    ]
    assert list(table.long().iloc[2]) == ["B", "Intercept", 1, 0.5, 0.04, "singular"]
    assert all(part in repr(table) for part in ["Staying", "-0.67***", table.legend])


def test_the_csv_holds_bare_numbers_in_full(table, tmp_path):
    table.save(tmp_path)
    lines = (tmp_path / "table_2.csv").read_text().splitlines()
    assert lines[:3] == [
        "term,statistic,A,B",
        f"Intercept,estimate,{-2 / 3},1.0",
        "Intercept,se,0.13,0.5",
    ]
    assert lines[-2:] == ["People,,43,43", "Status,,ok,singular"]
    with pytest.raises(InputError, match="plain file name"):
        replace(table, name="../table").save(tmp_path)


def test_users_text_stays_text(awkward, tmp_path):
    awkward.save(tmp_path)
    csv, html, tex = (
        (tmp_path / f"awkward.{kind}").read_text("utf-8") for kind in ("csv", "html", "tex")
    )
    assert csv.count("'=1+1") == csv.count("=1+1") == 4
    assert "<b>" not in html
    assert html.count("&lt;b&gt;x&lt;/b&gt;") == 3
    assert r"\input" not in tex
    assert tex.count(r"a\_b \& 5\%") == 3
    assert awkward.formatted().columns.is_unique


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(table, awkward, tmp_path):
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    document = start + table.latex() + awkward.latex() + r"\end{document}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
