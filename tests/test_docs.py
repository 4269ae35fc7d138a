import re
import shlex
from pathlib import Path

import pytest
from test_analysis import simulated
from two_step_cases import with_gaze

from gazedrift.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch, request):
    text = page.read_text(encoding="utf-8")
    if '.save("figures")' not in text:
        request.getfixturevalue("undrawn")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    simulated(2, people=3).to_table().to_csv("fixations.csv", index=False)
    with_gaze(people=4).to_table().to_csv("task.csv", index=False)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    for command in re.findall(
        r"^gazedrift ([\w-]+ (?:fixations|task).csv .*)$", text, re.MULTILINE
    ):
        assert main(shlex.split(command)) == 0
