import itertools
import logging

import jax
import numpy as np
import pandas as pd
import pytest
from cases import PAPER, Case, as_data, hard_cases, loglik, native_table, params_of, random_cases
from scipy import stats

import gazedrift as gd

MODEL = gd.ADDM()
FAMILIES = {"two": hard_cases(60, seed=6), "three": random_cases(40, 3, seed=7)}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("lapse", [{}, {"lapse": 0.03}])
def test_score_matches_finite_differences(family, lapse):
    cases = FAMILIES[family]
    data, params = as_data(cases), params_of(cases) | lapse
    if family == "three":
        del params["bias"]
    score = gd.score(MODEL, data, params)
    assert list(score) == list(params)
    for name, value in params.items():
        unit = value if name in ("d", "sigma") else 1
        up, down = (
            gd.loglik(MODEL, data, params | {name: value + s * unit}) for s in (1e-6, -1e-6)
        )
        assert score[name].to_numpy() * unit == pytest.approx(
            (up - down) / 2e-6, rel=1e-4, abs=1e-4
        )


@pytest.mark.parametrize(
    ("values", "bias", "tolerance"),
    [((7, 4), 0, 1e-7), ((7, 4), -0.3, 1e-7), ((7, 4, 5), 0, 0.002)],
)
def test_density_integrates_to_one(values, bias, tolerance):
    lengths = [250, 400, 150, 600, 500, 900, 1200, 2000, 3000, 6000, 15000]
    points, weights = np.polynomial.legendre.leggauss(16)
    root = (points + 1) / 2  # the density moves as the square root of the time since a switch
    cases, widths = [], []
    for f, length in enumerate(lengths):
        gaze = tuple(np.arange(f + 1) % len(values))
        for choice, (u, weight) in itertools.product(
            range(len(values)), zip(root, weights, strict=True)
        ):
            cases.append(Case(values, gaze, (*lengths[:f], length * u**2), choice, bias=bias))
            widths.append(length * u * weight)
    assert np.exp(loglik(cases)) @ widths == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:])
def test_relabelling_three_options_changes_nothing(order):
    cases = FAMILIES["three"]
    relabelled = [
        case._replace(
            values=tuple(case.values[old] for old in order),
            gaze=tuple(map(order.index, case.gaze)),
            choice=order.index(case.choice),
        )
        for case in cases
    ]
    assert loglik(relabelled) == pytest.approx(loglik(cases), abs=1e-9)


@pytest.mark.parametrize("options", [2, 3])
def test_a_trial_does_not_depend_on_threads_or_on_other_trials(options):
    cases = random_cases(2000 if options == 2 else 60, options, seed=8)
    try:
        gd.set_threads(1)
        alone = loglik(cases)
        gd.set_threads(3)
        assert np.array_equal(loglik(cases), alone)
        assert np.array_equal(loglik(cases[::-7]), alone[::-7])
    finally:
        gd.set_threads(None)


def test_two_of_three_options_offered_is_a_two_option_trial():
    pair, triple = Case((6, 2), (1, 0), (300, 500), 1), Case((1, 5, 4), (2, 1), (400, 600), 0)
    gapped = Case((6, np.nan, 2), (2, 0), (300, 500), 2)
    assert list(loglik([gapped, triple])) == [loglik([pair])[0], loglik([triple])[0]]


def test_lapses_mix_in_a_random_choice_at_a_log_normal_time():
    cases = [Case((1, 5, 4), (2, 1), (400, 600), 0), Case((1, 5, 4), (2,), (18,), 0)]
    guess = stats.lognorm(1.5, scale=1500).pdf([1000, 18]) / 3
    mixed = gd.loglik(MODEL, as_data(cases), PAPER | {"lapse": 0.1})
    assert mixed == pytest.approx(np.log(0.9 * np.exp(loglik(cases)) + 0.1 * guess))
    assert gd.loglik(MODEL, as_data(cases), PAPER | {"lapse": 1}) == pytest.approx(np.log(guess))


def test_motor_time_comes_off_the_end(caplog):
    cases = [Case((6, 2), (1, 0, 1), (300, 500, 120), 1), Case((6, 2), (1,), (150,), 1)]
    with caplog.at_level(logging.WARNING):
        shortened = loglik(cases, motor=200)
    assert list(shortened) == [loglik([Case((6, 2), (1, 0), (300, 420), 1)])[0], 0]
    assert "1 trial with no gaze before the last 200 ms" in caplog.text


def test_sigma_option_is_the_noise_of_one_accumulator():
    data, params = as_data(FAMILIES["three"]), {"d": 2e-4, "theta": 0.3, "sigma_option": 0.0153}
    same = PAPER | {"sigma": 0.0153 * np.sqrt(2)}
    assert gd.loglik(MODEL, data, params) == pytest.approx(gd.loglik(MODEL, data, same))
    by_option, by_sigma = gd.score(MODEL, data, params), gd.score(MODEL, data, same)
    assert list(by_option["sigma_option"]) == pytest.approx(list(by_sigma["sigma"] * np.sqrt(2)))


def test_other_time_units_describe_the_same_process():
    case = Case((6, 2), (1, 0), (300, 500), 1)
    per_second = gd.convert_units(PAPER, target="s")
    in_seconds = case._replace(durations=(0.3, 0.5), **per_second)
    assert loglik([in_seconds])[0] == pytest.approx(loglik([case])[0] + np.log(1000))
    assert gd.convert_units(per_second, "s", "10ms")["d"] == pytest.approx(2e-3)


def test_edits_to_the_tables_are_seen():
    cases = random_cases(9, 2, seed=9)
    data = as_data(cases)
    before = gd.loglik(MODEL, data, PAPER)
    data.trials[["value_a", "value_b"]] *= 2
    assert gd.loglik(MODEL, data, PAPER | {"d": 1e-4}) == pytest.approx(before)
    data.trials = data.trials[::-2]
    assert gd.loglik(MODEL, data, PAPER | {"d": 1e-4}) == pytest.approx(before[::-2])
    data.fixations.loc[0, "duration"] = -1
    with pytest.raises(gd.InputError, match="trial 0 has a duration that is not a positive"):
        gd.loglik(MODEL, data, PAPER)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (PAPER | {"thetta": 1}, "Did you mean 'theta'"),
        ({"d": 1e-4}, "lack sigma and theta"),
        (PAPER | {"sigma": 0}, "sigma must be from"),
        (PAPER | {"d": np.nan}, "d must be a finite number"),
        (PAPER | {"d": "fast"}, "d must be a number"),
        (PAPER | {"lapse": 1.5}, "lapse must be from 0 to 1"),
        (PAPER | {"theta": [1, 2]}, "one for each of the 40 trials"),
        (PAPER | {"sigma_option": 0.014}, "not both"),
        (PAPER | {"bias": 0.1}, "two options"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(gd.InputError, match=message):
        gd.loglik(MODEL, as_data(FAMILIES["three"]), params)


def test_jax_binding_keeps_float64_on_large_data():
    table = native_table(random_cases(100, 2, seed=10))
    data = gd.read(pd.concat([table.assign(subject=person) for person in range(400)]))
    params = PAPER | {"lapse": 0.02, "bias": 0.1}
    with jax.enable_x64(True):
        function = gd.jax_loglik(MODEL, data)
        value, gradient = jax.jit(jax.value_and_grad(lambda p: function(p).sum()))(params)
    assert float(value) == pytest.approx(gd.loglik(MODEL, data, params).sum(), rel=1e-12)
    for name, expected in gd.score(MODEL, data, params).sum().items():
        assert float(gradient[name]) == pytest.approx(expected, rel=1e-10)


def test_jax_binding_batches_and_leaves_the_users_precision_alone():
    data = as_data(FAMILIES["three"])
    function, thetas = gd.jax_loglik(MODEL, data), np.array([0.25, 0.75])
    batched = jax.vmap(lambda theta: function(PAPER | {"theta": theta}))(thetas)
    expected = [gd.loglik(MODEL, data, PAPER | {"theta": theta}) for theta in thetas]
    assert batched.dtype == np.float32
    assert np.asarray(batched) == pytest.approx(np.array(expected), rel=1e-5)
    assert not jax.config.jax_enable_x64


def test_jax_binding_checks_names_and_gives_nan_outside_the_domain():
    function = jax.jit(gd.jax_loglik(MODEL, as_data(FAMILIES["three"])))
    with pytest.raises(gd.InputError, match="Did you mean 'lapse'"):
        function(PAPER | {"laspe": 0.1})
    for wrong in ({"lapse": 1.5}, {"sigma": 0.0}, {"bias": 0.3}, {"d": np.nan}):
        assert np.isnan(function(PAPER | wrong)).all()
