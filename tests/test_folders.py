"""No command or function loses a user's file, and each leaves a folder with one whole run."""

import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from cases import PAPER
from folders import contents
from test_analysis import simulated
from two_step_cases import choice_table

import gazedrift as gd
from gazedrift.cli import app, main
from gazedrift.output.ownership import KEPT

FAULT = Path(__file__).parent / "faults" / "overwrite"
SAVE_DRAWN = gd.figures.Plate.save
TRUTH = "--params d=0.0002,sigma=0.02,theta=0.3 --seed 1"
COMMANDS = {
    "check": "check {study}",
    "compare": "compare {saved} {other}",
    "convert": "convert {study} --to addm-toolbox",
    "fit": "fit {study} --formula theta~condition --intervals bootstrap --repeats 2 --seed 1",
    "fit-quantiles": "fit-quantiles {study} --fix theta=0.3 --sets 20 --seed 1",
    "recover": f"recover {{study}} {TRUTH} --repeats 1 --null-motor none",
    "report": "report {study} --model glam --repeats 1 --seed 1",
    "sample": "sample {study} --prior-only --draws 20 --seed 1",
    "simulate": f"simulate {{study}} {TRUTH}",
    "two-step": "two-step {task} --starts 1 --seed 1",
}
SLOW_COMMANDS = {"demo": "demo", "reproduce": "reproduce 2016"}  # whose refusals alone are tried
FUNCTIONS = {
    "Check.save": lambda x, out: gd.check(x.fit.data).save(out),
    "CoefficientTable.save": lambda x, out: x.regression.save(out),
    "Fit.save": lambda x, out: x.fit.save(out / "mine.gazedrift"),
    "Fit.write_tables": lambda x, out: x.fit.write_tables(out),
    "ModelComparison.write_tables": lambda x, out: x.comparison.write_tables(out),
    "Page.save": lambda x, out: gd.figures.Page("", [], tables={"x": x.fit.table}).save(
        out / "page.html"
    ),
    "Plate.save": lambda x, out: SAVE_DRAWN(x.plate, out),
    "Posterior.write_tables": lambda x, out: x.posterior.write_tables(out),
    "QuantileFit.write_tables": lambda x, out: x.quantiles.write_tables(out),
    "Recovery.write_tables": lambda x, out: x.recovery.write_tables(out),
    "report": lambda x, out: gd.report(x.recovery, out / "named.html"),
    "write": lambda x, out: gd.write(x.fit.data, out),
    "write_table": lambda x, out: gd.output.write_table(out / "table.csv", x.fit.table),
}
WRITERS = [*(f"gazedrift {name}" for name in COMMANDS), *FUNCTIONS]
SINGLY = (
    "gazedrift convert", "gazedrift simulate", "CoefficientTable.save", "Fit.save", "Plate.save",
    "write", "write_table",
)  # fmt: skip
# These depend on the model, so a file in their way is found when the run is published.
FOUND_LATE = {"figures/any_option.csv", "tables/gamma_by_motor.csv"}
pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    paths = {name: folder / f"{name}.csv" for name in ("study", "task")}
    paths |= {name: folder / f"{name}.gazedrift" for name in ("saved", "other")}
    table = simulated(2, people=2, trials=60).to_table()
    table.assign(condition=table["trial"] % 2).to_csv(paths["study"], index=False)
    choice_table(people=2, trials=40).to_csv(paths["task"], index=False)
    model, data = gd.ADDM(), gd.read(paths["study"])
    fit, other = gd.fit(model, data), gd.fit(model, data, fix={"theta": 1})
    fit.save(paths["saved"]), other.save(paths["other"])
    learner = gd.fit(gd.two_step.Hybrid(), gd.two_step.read(paths["task"]), by="subject")
    return SimpleNamespace(
        paths=paths,
        fit=fit,
        other=other,
        comparison=gd.compare(fit, other),
        posterior=gd.sample(model, data, prior_only=True, draws=20, seed=1),
        quantiles=gd.fit_quantiles(model, data, fix={"theta": 0.3}, sets=20, seed=1),
        recovery=gd.recover(model, data, PAPER, repeats=1, motor=None, seed=1),
        regression=gd.two_step.stay_regression(learner),
        plate=gd.figures.Plate("plate", "", [gd.figures.Panel("", "", fit.table, id)]),
        fresh={},
    )


def command(made, line, out):
    app([*(word.format(**made.paths) for word in line.split()), "--out", str(out)])


def write(made, writer, out):
    if writer in FUNCTIONS:
        FUNCTIONS[writer](made, out)
    else:
        command(made, COMMANDS[writer.split()[1]], out)


def results(folder):
    return {name: x for name, x in contents(folder).items() if not name.startswith("checkpoint/")}


def fresh(made, writer):
    """A folder that has only what this writer writes."""
    if writer not in made.fresh:
        write(made, writer, folder := made.paths["study"].parent / writer)
        shutil.rmtree(folder / "checkpoint", ignore_errors=True)
        made.fresh[writer] = folder
    return made.fresh[writer]


def test_every_command_and_method_that_writes_is_tried():
    assert {*COMMANDS, *SLOW_COMMANDS} == {name for name in app if not name.startswith("-")}
    public = [getattr(module, name) for module in (gd, gd.figures) for name in module.__all__]
    for each in (x for x in public if isinstance(x, type)):
        for method in {"save", "write_tables"} & vars(each).keys():
            assert f"{each.__name__}.{method}" in FUNCTIONS


def plant(kind, path, elsewhere):
    path.parent.mkdir(parents=True, exist_ok=True)
    elsewhere.write_text("mine")
    match kind:
        case "file":
            path.write_text("mine")
        case "link" | "broken link":
            path.symlink_to(elsewhere if kind == "link" else elsewhere.with_name("absent"))
        case "hard link":
            path.hardlink_to(elsewhere)
        case "folder":
            plant("file", path / "notes.txt", elsewhere)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_users_file_under_any_name_that_is_written_stays(writer, made, tmp_path, monkeypatch):
    names = sorted(results(fresh(made, writer)).keys() - FOUND_LATE)
    rng = random.Random(writer)
    for verb in ("fit", "fit_quantiles", "sample", "compare", "simulate", "recover"):
        monkeypatch.setattr(gd, verb, None)  # the refusal comes before the work
    for number, name in enumerate(names):
        place = tmp_path / str(number)
        kind = rng.choice(["file", "edited", "link", "broken link", "hard link", "folder"])
        if kind == "edited":
            shutil.copytree(fresh(made, writer), place / "out")
            (place / "out" / name).write_text("mine")
        else:
            plant(kind, place / "out" / name, place / "mine.txt")
        before = contents(place, hidden=True)
        with pytest.raises(gd.InputError, match=Path(name).name):
            write(made, writer, place / "out")
        assert contents(place, hidden=True) == before


def test_a_late_refusal_loses_neither_the_users_file_nor_the_work(made, tmp_path):
    for name in FOUND_LATE:
        plant("file", tmp_path / name, tmp_path / "mine.txt")
    before = contents(tmp_path)
    with pytest.raises(gd.InputError, match=r"any_option\.csv.*kept in"):
        write(made, "gazedrift report", tmp_path)
    assert contents(tmp_path) == before
    assert results(tmp_path / KEPT) == results(fresh(made, "gazedrift report"))


@pytest.mark.parametrize("line", SLOW_COMMANDS.values())
@pytest.mark.parametrize("name", ["report.html", "simulated.csv", "parameters.csv"])
def test_the_long_commands_refuse_at_once(line, name, made, tmp_path, monkeypatch):
    monkeypatch.setattr(gd, "fit", None)
    (tmp_path / name).write_text("mine")
    with pytest.raises(gd.InputError, match=name):
        command(made, line, tmp_path)
    assert contents(tmp_path, hidden=True) == {name: b"mine"}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_second_writer_leaves_one_whole_run_and_all_single_files(writer, made, tmp_path):
    new, rng = results(fresh(made, writer)), random.Random(writer)
    earlier = rng.choice(["gazedrift fit", "gazedrift check", "Page.save"])
    folder = shutil.copytree(fresh(made, earlier), tmp_path / "out")
    (folder / "notes.txt").write_text("mine")
    made.other.save(folder / "other.gazedrift")
    gd.write(made.fit.data, folder / "converted.csv")
    before = results(folder)
    write(made, writer, folder)
    superseded = () if writer in SINGLY else results(fresh(made, earlier))
    assert results(folder) == {x: before[x] for x in before if x not in superseded} | new


@pytest.mark.parametrize("writer", WRITERS)
def test_an_interruption_leaves_the_old_run(writer, made, tmp_path, monkeypatch):
    count = random.Random(writer).randrange(len(results(fresh(made, writer))))
    old = results(folder := shutil.copytree(fresh(made, "Page.save"), tmp_path / "out"))
    replace, written = Path.replace, []

    def interrupted(source, target):
        written.extend([] if "checkpoint" in target.parts else [target])
        if len(written) == count + 1:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(made, writer, folder)
    assert results(folder) == old
    assert {path.name for path in folder.glob(".*/")} <= {KEPT}


@pytest.mark.parametrize(
    "line", ["check study.toml", "convert study.toml", "two-step values.csv", "fit study.toml"]
)
def test_the_folder_of_the_inputs_as_out(line, made, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(folder := shutil.copytree(FAULT, tmp_path / "study"))
    shutil.copy(made.paths["task"], "values.csv")
    before, harmless = contents(folder), line.startswith("fit")
    assert main([*line.split(), "--out", "."]) == (not harmless)
    assert ("is one of the files to read" in capsys.readouterr().err) != harmless
    assert contents(folder).items() >= before.items()


def test_an_input_stays_though_gazedrift_wrote_it(made, tmp_path):
    command(made, COMMANDS["simulate"], tmp_path)
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "simulated.csv")
    with pytest.raises(gd.InputError, match="is one of the files to read"):
        command(made, f"simulate {link} {TRUTH}", tmp_path)
    gd.write(made.fit.data, tmp_path / "trials.csv")
    with pytest.raises(gd.InputError, match=r"trials\.csv, which gazedrift wrote for another"):
        gd.check(tmp_path / "trials.csv").save(tmp_path)
    with gd.output.run(folder := tmp_path / "demo") as staged:
        gd.output.write_table(staged / "simulated.csv", made.fit.data.to_table())
    command(made, f"check {folder / 'simulated.csv'}", folder)
    assert (folder / "simulated.csv").exists()


@pytest.mark.parametrize("writer", ["gazedrift check", "Fit.write_tables", "report"])
def test_a_run_that_saves_no_fit_sets_the_earlier_one_aside(writer, made, tmp_path, caplog):
    folder = shutil.copytree(fresh(made, "gazedrift fit"), tmp_path / "out")
    saved = (folder / "fit.gazedrift").read_bytes()
    for _ in range(2):
        write(made, writer, folder)
        assert results(folder) == results(fresh(made, writer))
        assert (kept := folder / KEPT / "earlier-fit.gazedrift").read_bytes() == saved
    assert str(kept) in caplog.text
    command(made, "fit {study}", folder)
    assert not kept.parent.exists()


def test_a_saved_fit_that_is_read_stays(made, tmp_path):
    folder = shutil.copytree(fresh(made, "gazedrift fit"), tmp_path / "out")
    before, saved = results(folder), folder / "fit.gazedrift"
    gd.load(saved).write_tables(folder)
    assert results(folder) == before
    command(made, f"report {saved} --repeats 1", folder)
    assert results(folder).items() > before.items()  # with the intervals of that same fit
    command(made, f"compare {saved} {{other}}", folder)
    assert results(folder).keys() == {*results(fresh(made, "gazedrift compare")), saved.name}


def test_a_script_runs_twice(made, tmp_path):
    for fit in (made.fit, made.other, made.other):
        fit.write_tables(tmp_path)
        fit.save(tmp_path / "fit.gazedrift")
        SAVE_DRAWN(made.plate, tmp_path / "figures")
        gd.write(fit.data, tmp_path / "converted.csv")
        assert (tmp_path / "summary.txt").read_text() == f"{gd.load(tmp_path / 'fit.gazedrift')}\n"


def test_a_fit_outlives_the_failure_of_its_intervals(made, tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(gd.Fit, "profile", None)
        with pytest.raises(TypeError):
            command(made, "fit {study} --intervals profile", tmp_path)
    assert not contents(tmp_path)
    assert str(kept := tmp_path / KEPT / "fit.gazedrift") in caplog.text
    write(made, "gazedrift check", tmp_path)
    assert gd.load(kept).table.equals(made.fit.table)
    command(made, "fit {study}", tmp_path)
    assert not kept.parent.exists()


@pytest.mark.parametrize("name", ["checkpoint.zip", "piece-000001.zip"])
def test_a_checkpoint_leaves_the_users_files(name, made, tmp_path):
    made.fit.bootstrap(2, seed=1, checkpoint=tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(gd.InputError, match=name):
        made.fit.bootstrap(2, seed=1, checkpoint=tmp_path)
    assert (tmp_path / name).read_text() == "mine"
