"""Variants in files and checkpoints, above all those with a user's function."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from test_analysis import simulated
from test_storage import reloaded

import gazedrift as gd
from gazedrift.cli import main
from gazedrift.inference.saving.hashes import fingerprint

RULES = """
import gazedrift as gd
OFFSET = 1
def utility(value, power):
    return (value + OFFSET) ** power
curved = gd.rule(utility, power=(1, 0.2, 2))
"""


def written(text=RULES):
    exec(text, found := {})
    return found["curved"]


@pytest.fixture(scope="module")
def fit():
    return gd.fit(gd.ADDM(value=written()), simulated(2, people=3, trials=40))


@pytest.fixture
def saved(fit, tmp_path):
    fit.save(tmp_path / "fit.gazedrift")
    return tmp_path / "fit.gazedrift"


@pytest.mark.parametrize(
    "model",
    [
        gd.ADDM(attention="both", value="referenced", collapse=True, delay=True, blanks="noise"),
        gd.ADDM(stopping="lca", attributes=("taste", "health"), once_seen=True),
        gd.GLAM(time="rt", once_seen=True),
    ],
    ids=repr,
)
def test_every_setting_is_saved_and_fingerprinted(fit, model, tmp_path):
    loaded = reloaded(replace(fit, model=model), tmp_path).model
    assert loaded == model
    assert fingerprint(loaded) == fingerprint(model) != fingerprint(type(model)())
    assert fingerprint(model) != fingerprint(replace(model, once_seen=not model.once_seen))


def test_a_fit_opens_without_its_function_and_computes_with_it(fit, saved):
    assert b"OFFSET" not in saved.read_bytes()
    bare = gd.load(saved)
    assert str(bare) == str(fit)
    for compute in (bare.refit, lambda: gd.predict(bare), lambda: gd.report(bare, saved.parent)):
        with pytest.raises(gd.InputError, match=r"load\(path, rules=\[utility\]\)"):
            compute()
    pickle.loads(pickle.dumps(bare)).save(saved)
    for given in ([fit.model.value], [np.exp, fit.model.value.function]):
        again = gd.load(saved, rules=given)
        assert gd.loglik(again.model, again.data, again.params).sum() == pytest.approx(fit.loglik)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("OFFSET = 1", "OFFSET = 1.001", "not the function that was fitted"),
        ("utility", "worth", r"needs the function utility\(value, power\)"),
        ("value, power", "value, power, looked", "that name and those arguments"),
    ],
)
def test_another_function_is_noticed(saved, old, new, message):
    with pytest.raises(gd.InputError, match=message):
        gd.load(saved, rules=[written(RULES.replace(old, new))])
    with pytest.raises(gd.InputError, match="takes functions"):
        gd.load(saved, rules=["utility"])


def test_a_posterior_prints_without_its_function(fit, tmp_path):
    posterior = gd.sample(fit.model, fit.data, prior_only=True, draws=20, seed=1)
    posterior.save(tmp_path / "posterior")
    bare = gd.load(tmp_path / "posterior")
    assert str(bare) == str(posterior)
    assert bare.prior_table.equals(posterior.prior_table)
    with pytest.raises(gd.InputError, match="needs your function utility"):
        bare.pointwise_loglik()
    again = gd.load(tmp_path / "posterior", rules=[fit.model.value])
    np.testing.assert_array_equal(again.pointwise_loglik(20), posterior.pointwise_loglik(20))


def test_a_checkpoint_resumes_only_with_the_same_function(fit, tmp_path):
    def bootstrap(text):
        return replace(fit, model=gd.ADDM(value=written(text))).bootstrap(2, 1, tmp_path)

    first = fit.bootstrap(2, 1, tmp_path)
    assert bootstrap(RULES.replace("def ", "# only a comment\ndef ")).equals(first)
    with pytest.raises(gd.InputError, match="differs in model"):
        bootstrap(RULES.replace("OFFSET = 1", "OFFSET = 1 + 1e-9"))


def test_commands_take_a_rule_from_a_file(fit, saved, monkeypatch, capsys):
    monkeypatch.chdir(saved.parent)
    Path("rules.py").write_text(RULES)
    fit.data.to_table().to_csv("study.csv", index=False)
    options = ["--value", "rules.py:curved", "--fix", "power=1", "--out", "linear"]
    assert main(["fit", "study.csv", *options]) == 0
    both = ["fit.gazedrift", "linear/fit.gazedrift"]
    assert main(["compare", *both, "--value", "rules.py:utility"]) == 0
    assert "1 extra parameter" in capsys.readouterr().out
    for command, message in [
        (["compare", *both], "--value rules.py:utility"),
        (["report", both[0]], "--value rules.py:utility"),
        (["report", both[0], "--attention", "rules.py:curved"], "your own rule as --attention"),
        (["report", both[0], "--value", "rules.py:curve"], "It has utility and curved"),
    ]:
        assert main(command) == 1
        assert message in capsys.readouterr().err
