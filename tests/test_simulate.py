import itertools

import numpy as np
import pandas as pd
import pytest
from cases import NAMES, PAPER, Case, as_data, random_cases
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from slow_methods import plain_walk

import gazedrift as gd

MODEL = gd.ADDM()
LOOKS = [250, 400, 150, 600, 500, 900, 1200, 2000]


def design(*values):
    return pd.DataFrame(
        {f"value_{name}": [value] for name, value in zip(NAMES, values, strict=False)}
    )


def random_design(trials, options, seed=0):
    values = np.random.default_rng(seed).integers(0, 11, (trials, options))
    return pd.DataFrame(values, columns=list(NAMES[:options])).add_prefix("value_")


def in_turn(options):
    return gd.gaze.Fixed([(NAMES[f % options], length) for f, length in enumerate(LOOKS)])


@pytest.mark.parametrize(
    ("values", "extra"),
    [
        ((7, 4), {}),
        ((7, 4), {"bias": -0.4, "lapse": 0.1}),
        ((7, 4, 5), {}),
        ((2, 9, 8), {"d": 4e-4, "lapse": 0.05}),
    ],
)
def test_frequencies_match_the_integrated_likelihood(values, extra):
    count, options, params = 300_000, len(values), PAPER | extra
    trials = gd.simulate(
        MODEL, design(*values), params, count, seed=1, gaze=in_turn(options)
    ).arrays
    points, weights = np.polynomial.legendre.leggauss(12)
    root = (points + 1) / 2
    cells = list(itertools.product(range(len(LOOKS)), range(options)))
    cases = [
        Case(values, tuple(np.arange(f + 1) % options), (*LOOKS[:f], LOOKS[f] * u**2), choice)
        for f, choice in cells
        for u in root
    ]
    density = np.exp(gd.loglik(gd.ADDM(resolution=2), as_data(cases), params)).reshape(
        len(cells), -1
    )
    expected = count * density @ (root * weights) * np.repeat(LOOKS, options)
    window = np.searchsorted(np.cumsum(LOOKS), trials.decision_time)
    observed = np.array([np.sum((window == f) & (trials.choice == c)) for f, c in cells])
    assert stats.chi2(len(cells)).sf(((observed - expected) ** 2 / expected).sum()) > 0.001


@pytest.mark.parametrize(
    ("stopping", "options", "mean"),
    [("best_vs_next", 2, 2500), ("best_vs_average", 3, 2 / 3 / (0.75 * 0.02**2))],
)
def test_mean_time_without_drift_has_its_closed_form(stopping, options, mean):
    """In variance of a lead, it is 1 for an interval and 2/3 for an equilateral triangle."""
    model, params = gd.ADDM(stopping=stopping), PAPER | {"d": 0}
    data = gd.simulate(
        model, design(*[1] * options), params, 400_000, seed=2, gaze=gd.gaze.Stated()
    )
    assert data.trials["rt"].mean() == pytest.approx(mean, abs=3.5 * data.trials["rt"].sem())


@pytest.mark.parametrize(
    ("stopping", "values"),
    [
        ("best_vs_next", (6, 4)),
        ("best_vs_next", (6, 4, 7, 1, 5)),
        ("best_vs_average", (6, 4, 7)),
        ("best_vs_average", (6, 4, 7, 1)),
    ],
)
def test_agrees_with_a_plain_walk_whose_overshoot_is_allowed_for(stopping, values):
    count, options, params = 12_000, len(values), PAPER | {"sigma": 0.04}
    average = stopping == "best_vs_average"
    noise = params["sigma"] * np.sqrt(options / (options - 1) / 2 if average else 1)
    gaze = np.repeat(np.arange(len(LOOKS)) % options, [*LOOKS[:-1], 20_000])
    choice, time = plain_walk(
        np.tile(values, (count, 1)), np.broadcast_to(gaze, (count, len(gaze))), params,
        np.random.default_rng(3), 1 - 0.5826 * noise, np.mean if average else np.max,
    )  # fmt: skip
    model = gd.ADDM(stopping=stopping)
    exact = gd.simulate(
        model, design(*values), params, 200_000, seed=3, gaze=in_turn(options)
    ).arrays
    assert stats.ks_2samp(time, exact.decision_time).pvalue > 0.001
    assert stats.ttest_ind(time, exact.decision_time).pvalue > 0.001
    assert stats.chi2_contingency([np.bincount(choice), np.bincount(exact.choice)]).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "motor", "trials"), [(2, 0, 30_000), (2, 200, 30_000), (3, 0, 4000)]
)
def test_a_fit_recovers_the_parameters(options, motor, trials):
    model, truth = gd.ADDM(motor=motor), PAPER | {"lapse": 0.03}
    gaze = gd.gaze.Stated(duration=stats.gamma(4, scale=110))
    data = gd.simulate(model, random_design(trials, options), truth, seed=4, gaze=gaze)
    for row in gd.fit(model, data).table.itertuples():
        assert abs(row.estimate - truth[row.parameter]) < 3 * row.se


def test_a_seed_gives_one_result_on_any_number_of_threads():
    data = as_data(random_cases(50, 3, seed=5), people=2)
    try:
        gd.set_threads(1)
        first = gd.simulate(MODEL, data, PAPER, repeats=500)
        gd.set_threads(3)
        again = gd.simulate(MODEL, data, PAPER, repeats=500, seed=first.seed)
    finally:
        gd.set_threads(None)
    pd.testing.assert_frame_equal(first.to_table(), again.to_table())
    assert gd.simulate(MODEL, data, PAPER).seed != first.seed
    assert f"Simulated with seed {first.seed}" in str(first)


@given(
    seed=st.integers(0, 1000),
    options=st.integers(2, 6),
    gaze=st.sampled_from(list(gd.gaze.NAMED)),
    motor=st.sampled_from([0, 150]),
)
def test_simulated_data_are_ordinary_data(seed, options, gaze, motor):
    cases = random_cases(30, options, seed)
    for i in range(0, 30, 3):  # these offer only the options that they involve, and the first two
        used = {0, 1, cases[i].choice, *cases[i].gaze}
        cases[i] = cases[i]._replace(
            values=[v if k in used else np.nan for k, v in enumerate(cases[i].values)]
        )
    data = as_data(cases, people=2)
    simulated = gd.simulate(gd.ADDM(motor=motor), data, PAPER | {"lapse": 0.1}, 3, seed, gaze=gaze)
    again = gd.read(simulated.to_table())
    assert (len(again.excluded), again.notes, again.seed) == (0, (), seed)
    for part in ("values", "choice", "first", "gaze", "duration"):
        np.testing.assert_array_equal(getattr(again.arrays, part), getattr(simulated.arrays, part))
    np.testing.assert_array_equal(simulated.arrays.values, np.tile(data.arrays.values, (3, 1)))


def test_non_decision_time_is_resampled_within_groups_or_fixed():
    data = as_data(random_cases(20, 2, seed=6), people=2)
    data.trials["rt"] += 500 * data.trials["subject"]

    def rest(**options):
        simulated = gd.simulate(MODEL, data, PAPER, 20, seed=6, **options)
        times = (simulated.trials["rt"] - simulated.arrays.decision_time).round(6)
        return times.groupby(simulated.trials["subject"]).agg(set).tolist()

    assert rest() == [{300, 800}] * 2
    assert rest(gaze=gd.gaze.Empirical(by="subject")) == [{300}, {800}]
    assert rest(non_decision=250) == [{250}] * 2


def test_parameters_may_differ_by_trial():
    trials = pd.concat([design(9, 1)] * 2)
    params = PAPER | {"d": [2e-3, -2e-3], "theta": 1}
    data = gd.simulate(MODEL, trials, params, 100, seed=7, gaze=gd.gaze.Stated())
    assert list(data.trials["choice"]) == ["a", "b"] * 100


def test_paths_run_from_the_start_to_the_bound():
    data = gd.simulate(
        MODEL, design(3, np.nan, 5, 7), PAPER, 200, seed=8, gaze=gd.gaze.Stated(), paths=True
    )
    by_trial = data.paths.drop(columns=["evidence_b", "lead_b"]).groupby("trial")
    assert (by_trial.first().iloc[:, 1:] == 0).all(axis=None)
    assert list(by_trial["time"].last()) == pytest.approx(list(data.trials["rt"]))
    ends = by_trial.last().filter(like="evidence")
    assert np.diff(np.sort(ends, axis=1))[:, -1] == pytest.approx(np.ones(200))
    assert list(ends.idxmax(axis=1).str[-1]) == list(data.trials["choice"])
    assert by_trial["evidence_a"].diff().std() == pytest.approx(0.02 / np.sqrt(2), rel=0.01)
    assert data.paths["evidence_b"].isna().all()


def test_chunks_cover_every_repeat_with_fresh_draws():
    chunks = list(
        gd.simulate_in_chunks(
            MODEL, random_design(20_000, 2), PAPER, 5, seed=9, gaze=gd.gaze.Stated()
        )
    )
    trials = pd.concat([chunk.trials for chunk in chunks])
    assert [len(chunk.trials) for chunk in chunks] == [40_000, 40_000, 20_000]
    assert trials["trial"].is_unique
    assert trials["rt"].is_unique


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**9}, "At most 20,000,000"),
        ({"seed": -1}, "seed must be"),
        ({"gaze": "papers"}, "Did you mean 'paper'"),
        ({"gaze": "corrected"}, "no fixations to take a gaze process from"),
        ({"gaze": gd.gaze.Stated(duration=-4)}, "positive numbers"),
        ({"gaze": gd.gaze.Fixed([("z", 100)])}, "no option 'z'"),
        ({"non_decision": -1}, "non_decision must be"),
        ({"params": PAPER | {"d": 0, "sigma": 1e-4}}, "undecided after an hour"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(gd.InputError, match=message):
        gd.simulate(
            MODEL, design(1, 2), **{"params": PAPER, "gaze": gd.gaze.Stated(), "seed": 1} | options
        )


def test_a_path_ends_where_its_own_rule_says():
    model = gd.ADDM(stopping="best_vs_average")
    data = gd.simulate(model, design(8, 8, 1), PAPER, seed=1, gaze=gd.gaze.Stated(), paths=True)
    assert gd.figures.paths_panel(data).table.iloc[-1, 1:].max() == pytest.approx(1)
