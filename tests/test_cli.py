import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from cases import PAPER, as_data, native_table, random_cases
from slow_methods import walked_cases

import gazedrift as gd
from gazedrift.cli import app, main
from gazedrift.kernels.compilation import kernel

RIVAL = gd.gaze.EvidenceDriven(strength=2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table = native_table(walked_cases(200, 2, PAPER, seed=1), people=2)
    path = tmp_path_factory.mktemp("study") / "study.csv"
    table.assign(subject=table["subject"].map({0: "=1+1", 1: "<b>x</b>"})).to_csv(path, index=False)
    return str(path)


def test_fit_writes_the_table_that_python_gives(study, tmp_path, capsys):
    assert main(["fit", study, "--by", "subject", "--fix", "theta=1", "--out", str(tmp_path)]) == 0
    written = pd.read_csv(tmp_path / "parameters.csv")
    expected = gd.fit(gd.ADDM(), gd.read(study), by="subject", fix={"theta": 1}).table
    assert set(written.pop("subject")) == {"'=1+1", "<b>x</b>"}
    pd.testing.assert_frame_equal(written, expected.drop(columns="subject"))
    printed = capsys.readouterr().out
    assert "Converged in 2 of 2 fits" in printed
    assert (tmp_path / "summary.txt").read_text(encoding="utf-8") in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fix", "thet=1"], "Did you mean 'theta'"),
        (["--fix", "theta"], "NAME=NUMBER"),
        (["--fix", "theta=0,3"], "NAME=NUMBER"),
        (["--fix", "lapse=2"], "from 0 to 1"),
        (["--by", "subjet"], "Did you mean 'subject'"),
        (["--motor", "-5"], "motor must be"),
        (["--attention", "aditive"], "Did you mean 'additive'"),
        (["--value", "rules.py"], "FILE:NAME"),
        (["--value", "missing.py:utility"], "no file missing.py"),
        (["--value", "{study}:utility"], "failed with SyntaxError"),
        (["--attributes", "taste,health"], "no column taste_a"),
        (["--model", "glam", "--collapse", "--delay"], "GLAM takes no --collapse or --delay"),
        (["--time", "rt"], "The aDDM takes no --time"),
        (["--out", "{study}/results"], "cannot be written"),
        (["missing.csv"], "missing.csv cannot be opened"),
    ],
)
def test_bad_input_gets_one_paragraph(study, arguments, message, capsys):
    assert main(["fit", study, *(each.format(study=study) for each in arguments)]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit-quantiles", "--attention", "both"], "A quantile fit takes no --attention"),
        (["fit-quantiles", "--model", "glam"], "takes no --model glam"),
        (["simulate", "--params", "d=1", "--out", "x", "--gaze", "evidence"], "--strength"),
        (["two-step", "--once-seen"], "two-step takes no --once-seen"),
        (["sample", "--two-step", "--motor", "10"], "The learner takes no --motor"),
        (["sample", "--joint", "--blanks", "noise"], "The joint model takes no --blanks"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused_by_name(study, arguments, message, capsys):
    assert main([*arguments, study]) == 1
    assert message in capsys.readouterr().err


def test_every_setting_reaches_the_model():
    def model(options):
        return app.parse_args(["fit", "x.csv", *options.split()])[1].kwargs["modelling"].model()

    assert model(
        "--stopping msprt --attention both --value referenced --attributes a,b --attributes c "
        "--once-seen --collapse --delay --blanks noise --bias --motor 5 --resolution 2"
    ) == gd.ADDM(
        stopping="msprt", attention="both", value="referenced", attributes=("a", "b", "c"),
        once_seen=True, collapse=True, delay=True, blanks="noise", bias=True, motor=5, resolution=2,
    )  # fmt: skip
    glam = gd.GLAM(time="rt", once_seen=True, motor=5)
    assert model("--model glam --time rt --once-seen --motor 5") == glam


def test_compare_fits_the_models_that_it_is_given(study, tmp_path, capsys):
    command = ["compare", study, "--out", str(tmp_path), "--model", "addm", "--model"]
    assert main([*command, "attention=additive"]) == 0
    found = pd.read_csv(tmp_path / "comparison.csv").set_index("model")["loglik"]
    additive = gd.fit(gd.ADDM(attention="additive"), gd.read(study))
    assert found["attention=additive"] == pytest.approx(additive.loglik)
    for text, message in {"colapse": "no model", "motor=9": "motor = 9", "addm": "two or"}.items():
        assert main([*command, text]) == 1
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("more", "model", "gaze"),
    [
        ("", gd.ADDM(), None),
        ("--once-seen --gaze evidence --strength 2", gd.ADDM(once_seen=True), RIVAL),
    ],
)
def test_simulate_writes_a_table_that_reads_back(study, more, model, gaze, tmp_path):
    options = ["--params", "d=2e-4,sigma=0.02,theta=0.3", "--repeats", "2", "--seed", "4"]
    assert main(["simulate", study, *options, *more.split(), "--out", str(tmp_path)]) == 0
    expected = gd.simulate(model, gd.read(study), PAPER, repeats=2, seed=4, gaze=gaze)
    assert list(gd.read(tmp_path / "simulated.csv").trials["rt"]) == list(expected.trials["rt"])


@pytest.mark.usefixtures("undrawn")
def test_report_fits_by_subject(study, tmp_path, capsys):
    assert main(["report", study, "--repeats", "1", "--out", str(tmp_path)]) == 0
    assert "Fitted by subject" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "log-likelihood units pooled" in " ".join(capsys.readouterr().out.split())


def test_help_imports_nothing_heavy():
    script = "import sys, gazedrift.cli as c; c.main(['fit', '--help']); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert not {b"jax", b"numba", b"pandas"} & set(run.stdout.split())


def test_compilation_is_announced_once_and_then_cached(study, tmp_path):
    command = [sys.executable, "-m", "gazedrift", "fit", study]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(command, capture_output=True, check=True, env=environment) for _ in range(2)
    )
    assert first.stderr.count(b"Compiling the two-option likelihood") == 1
    assert b"Compiling" not in second.stderr
    assert first.stdout == second.stdout


def test_options_may_be_named_by_signed_codes(study, tmp_path):
    codes = {"a": "-1", "b": "1"}
    table = pd.read_csv(study).replace({"choice": codes, "gaze": codes})
    table = table.rename(columns={"value_a": "value_-1", "value_b": "value_1"})
    table.to_csv(tmp_path / "codes.csv", index=False)
    assert list(gd.read(tmp_path / "codes.csv").arrays.choice) == list(gd.read(study).arrays.choice)
    options = ["--params", "d=2e-4,sigma=0.02,theta=0.3", "--out", str(tmp_path)]
    assert main(["simulate", str(tmp_path / "codes.csv"), *options]) == 0
    assert gd.read(tmp_path / "simulated.csv").options == ["-1", "1"]


@pytest.mark.skipif(sys.platform == "win32", reason="a child process cannot be sent Ctrl-C there")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_ends_a_command_and_leaves_only_whole_files(stop, status, tmp_path):
    as_data(random_cases(60, 2, seed=1), people=3).to_table().to_csv(tmp_path / "a.csv")
    command = "recover a.csv --params d=0.0002,sigma=0.02,theta=0.3 --repeats 2000 --out out"
    program = (  # a shell's background job starts with Ctrl-C ignored
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "from gazedrift.__main__ import run; run()"
    )
    arguments = [sys.executable, "-c", program, *command.split()]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(tmp_path.glob("out/checkpoint/*.zip"))) < 3:
            time.sleep(0.05)
        process.send_signal(signal.Signals[stop])
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert errors.endswith("Stopped. Any file that was written is complete.\n")
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no interval timer")
def test_an_interrupted_simulation_leaves_python_alive():
    program = """
import signal, pandas, gazedrift as gd
design = pandas.DataFrame({"value_a": [1], "value_b": [2]})
def simulate():
    gd.simulate(gd.ADDM(), design, dict(d=0, sigma=0.004, theta=1), 4000, gaze=gd.gaze.Stated())
simulate()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for ms in range(5, 50, 5):
    try:
        signal.setitimer(signal.ITIMER_REAL, ms / 1000)
        for _ in range(20):
            simulate()
    except KeyboardInterrupt:
        pass
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_kernels_compile_when_no_folder_can_keep_them(monkeypatch, caplog):
    monkeypatch.setattr("numba.core.config.CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr("numba.core.config.CACHE_DIR", "")

    @kernel("a test")
    def doubled(x: int) -> int:
        return 2 * x

    assert doubled(4) == 8
    assert "NUMBA_CACHE_DIR" in caplog.text
