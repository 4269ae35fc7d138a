"""Time gd.simulate beside ssm-simulators, on one core, with the 2010 and 2011 choice sets."""

from functools import partial

import pandas as pd
from harness import PAPER, fastest, peers_python, run_peer, use_one_core

import gazedrift as gd


def main() -> None:
    python = peers_python(__doc__)
    use_one_core()
    pairs, triples = gd.datasets.krajbich2010(), gd.datasets.krajbich2011()
    rows = []
    if python:
        given = {"values": pairs.arrays.values, "repeats": 10, "fixation": 750, **PAPER}
        rows.append(run_peer(python, "ssms_simulation.py", **given))
    for name, data, repeats in [
        ("two options, 50 repeats", pairs, 50),
        ("two options, 500 repeats", pairs, 500),
        ("two options, 10 repeats", pairs, 10),
        ("two options, 1 repeat", pairs, 1),
        ("three options, 50 repeats", triples, 50),
    ]:
        simulate = partial(gd.simulate, gd.ADDM(), data, PAPER, repeats, seed=1)
        seconds = fastest(simulate) / repeats / len(data.trials)
        time = simulate().arrays.decision_time.mean()
        rows.append({"name": name, "seconds": seconds, "mean decision time": time})

    table = pd.DataFrame(rows).set_index("name")
    seconds = table.pop("seconds")
    table["µs a trial"] = 1e6 * seconds
    if python:
        table["times the peer"] = seconds.iloc[0] / seconds
    print(table.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
