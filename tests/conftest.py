import os
from pathlib import Path

import pytest
from cases import PAPER, as_data, random_cases
from hypothesis import settings

import gazedrift as gd
from gazedrift.errors import announce
from gazedrift.output import write_table

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("GAZEDRIFT_DATA"):
        pytest.skip("set GAZEDRIFT_DATA to a folder with the public data sets")
    return os.environ["GAZEDRIFT_DATA"]


@pytest.fixture(scope="session")
def data2010(data_folder):
    return gd.datasets.krajbich2010()


@pytest.fixture(scope="session")
def data2011(data_folder):
    return gd.datasets.krajbich2011()


@pytest.fixture(scope="session")
def two_step_folder(data_folder):
    if not (folder := Path(data_folder) / "two_step").is_dir():
        pytest.skip("GAZEDRIFT_DATA has no folder two_step")
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """Panels are drawn but not rendered, which takes most of a report's time."""
    from matplotlib.figure import Figure

    def svgs(plate):
        for panel in plate.panels:
            panel.draw(Figure().add_subplot())
            yield panel, b""

    def save(plate, folder):
        folder.mkdir(exist_ok=True)
        write_table(folder / f"{plate.name}.csv", plate.table())

    monkeypatch.setattr(gd.figures.Plate, "svgs", svgs)
    monkeypatch.setattr(gd.figures.Plate, "save", save)


@pytest.fixture(scope="session", autouse=True)
def _compiling_is_shared():
    """Each xdist worker compiles some of the kernels first, and finds the others in the cache."""
    if not (worker := os.environ.get("PYTEST_XDIST_WORKER")):
        return
    jobs = [
        (gd.simulate, 2),
        (gd.loglik, 2),
        (gd.loglik, 4),
        (gd.loglik, 3),
    ]
    workers = int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    for verb, options in jobs[int(worker[2:]) :: workers]:
        verb(gd.ADDM(), as_data(random_cases(3, options, seed=1)), PAPER)


@pytest.fixture(autouse=True)
def _cautions_are_new():
    announce.cache_clear()
