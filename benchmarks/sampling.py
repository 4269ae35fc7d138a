"""Time hierarchical fits on all cores, in a fresh process each, and give their diagnostics."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

STUDIES = ("2010", "2011", "44 x 200", "8 x 30, all alike", "two-step, 43 x 150")


def simulated(people: int, trials: int, spread: float):
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from hierarchy_cases import people_who_differ

    return people_who_differ(people, trials, spread)


def run(study: str) -> None:
    started = time.perf_counter()
    import gazedrift as gd

    model = gd.ADDM()
    if study.startswith("two-step"):
        from gazedrift.papers import konovalov_krajbich_2016 as paper

        people = paper.draw_people(43, seed=1).query("condition == 1")
        model, data = gd.two_step.Hybrid(), paper.simulate_study(people, seed=1)
    elif " x " in study:
        people, trials = map(int, study.partition(",")[0].split(" x "))
        data = simulated(people, trials, float("alike" not in study))
    else:
        data = gd.datasets.load(f"krajbich{study}")
    verdict = gd.sample(model, data, seed=1).verdict
    print(
        f"{study}: {time.perf_counter() - started:.0f} s, imports included\n{verdict}\n", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=STUDIES)
    if study := parser.parse_args().study:
        run(study)
    else:
        for study in STUDIES:
            subprocess.run([sys.executable, __file__, study], check=True)
