"""What every model with a likelihood must show."""

import numpy as np
import pytest
from family import FAMILY, PLAIN, QUICK, RACE, RISK, Member, simulated, windows

import gazedrift as gd
from gazedrift import ADDM

every_model = pytest.mark.parametrize("member", FAMILY.values(), ids=FAMILY)


@every_model
def test_the_simulator_follows_the_likelihood(member):
    repeats = 100_000
    counted, computed = windows(member, repeats)
    assert counted.sum() > 0.95
    # 3% for the particles, and more only where the simulation itself is less sure
    allowed = np.maximum(0.03 * computed, 4 * np.sqrt(computed / repeats))
    assert (np.abs(counted - computed) < allowed).all()
    assert computed.sum() == pytest.approx(counted.sum(), abs=0.02)


@every_model
def test_a_fit_recovers_the_parameters(member):
    data = simulated(member, 60, 8)
    fit = gd.fit(member.model, data, fix={} if "lapse" in member.params else {"lapse": 0})
    table = fit.table.set_index("parameter").loc[list(member.params)]
    assert fit.converged
    for name, truth in member.params.items():
        estimate, low, high = table.loc[name, ["estimate", "low", "high"]]
        assert 1.75 * (low - estimate) <= truth - estimate <= 1.75 * (high - estimate), name
    # It would be no test if the intervals held anything.
    first = table.iloc[0]
    assert first["se"] < 0.35 * first["estimate"]


@every_model
def test_the_score_is_the_slope_of_the_likelihood(member):
    data, params = simulated(member, 6, 1), member.params
    score = gd.score(member.model, data, params)
    for name, value in params.items():
        up, down = (
            gd.loglik(member.model, data, params | {name: value * (1 + h)}) for h in (1e-7, -1e-7)
        )
        assert (up - down) / 2e-7 == pytest.approx(score[name] * value, rel=1e-4, abs=1e-5), name


NEUTRAL = {
    "both": (ADDM(attention="both"), {"bonus": 0}),
    "referenced": (ADDM(value="referenced"), {"reference": 0}),
    "own value": (ADDM(value=RISK), {"rho": 1}),
    "attributes": (ADDM(attributes=["taste", "price"]), {"phi": 1, "weight_price": 1}),
    "collapse": (ADDM(collapse=True), {"collapse": 0}),
    "delay": (ADDM(delay=True), {"delay": 0}),
    "msprt": (ADDM(stopping="msprt"), {"softness": 0}),
}


@pytest.mark.parametrize("options", [2, 3, 4])
@pytest.mark.parametrize(("model", "neutral"), NEUTRAL.values(), ids=NEUTRAL)
def test_each_variant_is_the_plain_model_at_its_neutral_setting(model, neutral, options):
    data = simulated(Member(ADDM(), PLAIN, (options,)), 40, 1)
    data.fixations["attribute"] = np.resize(["taste", "price"], len(data.fixations))
    for name in data.options:
        data.trials[f"chance_{name}"] = 1.0
        data.trials[f"taste_{name}"] = data.trials[f"value_{name}"] - data.trials[f"price_{name}"]
    difference = gd.loglik(model, data, PLAIN | neutral) - gd.loglik(ADDM(), data, PLAIN)
    if options == 3 and model.likelihood(data).estimated.any():  # particles against the lattice
        assert abs(difference.mean()) < 0.03
        assert difference.std() < 0.08
    else:
        assert np.abs(difference).max() < 1e-9


@pytest.mark.parametrize(
    ("model", "params", "plain", "its_params", "options"),
    [
        (ADDM(attention="additive"), QUICK | {"bonus": 0}, ADDM(), QUICK | {"theta": 1}, 3),
        (ADDM(once_seen=True), QUICK | {"theta": 0}, ADDM(), QUICK | {"theta": 0}, 4),
        (ADDM(stopping="best_vs_average"), PLAIN, ADDM(), PLAIN, 2),
        (ADDM(stopping="msprt"), PLAIN | {"softness": 0.7}, ADDM(), PLAIN, 2),
        (ADDM(stopping="lca"), RACE | {"leak": 0, "inhibition": 0}, ADDM(stopping="race"), RACE, 3),
    ],
)
def test_special_cases(model, params, plain, its_params, options):
    data = simulated(Member(ADDM(), PLAIN, (options,)), 20, 1)
    assert gd.loglik(model, data, params) == pytest.approx(gd.loglik(plain, data, its_params))


def test_noise_in_blanks_changes_nothing_where_there_are_none():
    data = simulated(Member(ADDM(), PLAIN), 20, 1)
    data.fixations["blank"] = 0.0
    expected = gd.loglik(ADDM(), data, PLAIN)
    assert gd.loglik(ADDM(blanks="noise"), data, PLAIN) == pytest.approx(expected)
