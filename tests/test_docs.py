"""Every example in the manual runs, on small simulated files, or else at least parses."""

import os
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from test_analysis import simulated
from two_step_cases import with_gaze

import gazedrift as gd
from gazedrift.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"(?:^|&& )gazedrift (.*)$", re.MULTILINE)

# An example that contains one of these is only parsed.
NOT_RUN = (
    "--scheduler", "dask.distributed",  # these need a cluster
    "hssm.aDDM",  # is not a dependency
    "gazedrift demo", "gazedrift reproduce",  # take long, and have tests of their own
    "gd.compare(gd.sample(", "gd.report(post,",  # need real draws, as in test_sample.py
)  # fmt: skip
# Less work than the default, where an example does not say how much.
LESS = {"report": {"repeats": 2}, "recover": {"repeats": 2}, "sample": {"prior_only": True}}
RUN_TWICE = ("converting.md", "saving.md")  # the second time, over their own output
SAVE_DRAWN = gd.figures.Plate.save
RULES = """
import gazedrift as gd

def utility(value, power):
    return (1 + value) ** power

utility = gd.rule(utility, power=(1, 0.2, 2))
"""


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples take for granted."""
    folder = tmp_path_factory.mktemp("examples")
    table = simulated(2, people=4, trials=75).to_table()
    table["condition"] = (table["trial"] % 2).map({0: "easy", 1: "hard"})
    for file in ("fixations.csv", "study.csv", "data.csv"):
        table.to_csv(folder / file, index=False)
    for file in ("task.csv", "learners.csv"):
        with_gaze(people=4).to_table().to_csv(folder / file, index=False)
    data = gd.read(folder / "fixations.csv")
    (folder / "rules.py").write_text(RULES, encoding="utf-8")
    for result, fix in (("bias", None), ("none", {"theta": 1})):
        (folder / result).mkdir()
        gd.fit(gd.ADDM(), data, fix=fix).save(folder / result / "fit.gazedrift")
    return folder


def run_command(line):
    words = shlex.split(line, comments=True)
    app.parse_args(words, exit_on_error=False)
    if not any(sign in f"gazedrift {line}" for sign in NOT_RUN):
        for option, value in LESS.get(words[0], {}).items():
            if (flag := f"--{option.replace('_', '-')}") not in words:
                words.append(f"{flag}={value}")
        assert main(words) == 0, line


def run_python(block, names):
    if "gd.datasets.path(" in block and not os.environ.get("GAZEDRIFT_DATA"):
        return  # it would download
    with pytest.MonkeyPatch.context() as patch:
        if '.save("figures")' in block:
            patch.setattr(gd.figures.Plate, "save", SAVE_DRAWN)
        exec(block, names)


@pytest.fixture
def _little_work(monkeypatch, undrawn):
    monkeypatch.setattr(gd.datasets, "krajbich2010", partial(gd.read, "fixations.csv"))
    for verb, less in LESS.items():
        monkeypatch.setattr(gd, verb, partial(getattr(gd, verb), **less))
    bootstrap = gd.Fit.bootstrap
    monkeypatch.setattr(gd.Fit, "bootstrap", lambda fit, _, **rest: bootstrap(fit, 20, **rest))


@pytest.mark.usefixtures("_little_work")
@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    text, names = page.read_text(encoding="utf-8"), {}
    if "report shares.csv" in text:  # another page writes that file itself
        gd.write(gd.read("fixations.csv"), "shares.csv", "glam")
    quotes_scripts = page.parent.name == "cookbook"  # which test_cookbook.py runs
    for language, block in BLOCK.findall(text) * (2 if page.name in RUN_TWICE else 1):
        if language in ("py", "python"):
            compile(block, name(page), "exec")
            if not quotes_scripts and not any(sign in block for sign in NOT_RUN):
                run_python(block, names)
        elif language in ("sh", ""):
            for line in COMMAND.findall(block):
                run_command(line)
            for script in re.findall(r"^python (\S+\.py)", block, re.MULTILINE):
                compile((ROOT / script).read_bytes(), script, "exec")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    """The site's build checks the anchors too."""
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
