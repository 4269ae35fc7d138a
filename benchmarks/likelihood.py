"""Time gd.loglik and gd.score beside the peers' two-option likelihoods, on one core."""

from functools import partial

import numpy as np
import pandas as pd
from harness import PAPER, fastest, padded, peers_python, run_peer, use_one_core

import gazedrift as gd

FAR = {"d": 5e-4, "sigma": 0.025, "theta": 0.6}


def repeated(data: gd.Data, times: int) -> gd.Data:
    def tiled(table: pd.DataFrame) -> pd.DataFrame:
        copies = [table.assign(subject=table["subject"] + 1000 * i) for i in range(times)]
        return pd.concat(copies, ignore_index=True)

    return gd.Data(tiled(data.trials), tiled(data.fixations))


def main() -> None:
    python = peers_python(__doc__)
    use_one_core()
    model, pairs, triples = gd.ADDM(), gd.datasets.krajbich2010(), gd.datasets.krajbich2011()
    rows = []
    if python:
        sample = pairs.select(np.arange(len(pairs.trials)) % 19 == 0)
        exact = gd.loglik(model, sample, PAPER)
        for script in ("hssm_likelihood.py", "pyddm_likelihood.py"):
            peer = run_peer(python, script, **padded(sample), **PAPER)
            rows.append(peer | {"worst difference": np.abs(peer.pop("loglik") - exact).max()})
    for name, data, params in [
        ("two options", pairs, PAPER),
        ("two options, 10 times the trials", repeated(pairs, 10), PAPER),
        ("two options, one person", pairs.select(pairs.trials["subject"] == 10), PAPER),
        ("two options, other parameters", pairs, FAR),
        ("three options", triples, PAPER),
        ("three options, 10 times the trials", repeated(triples, 10), PAPER),
        ("three options, other parameters", triples, FAR),
    ]:
        value, gradient = (
            fastest(partial(verb, model, data, params)) / len(data.trials)
            for verb in (gd.loglik, gd.score)
        )
        rows.append({"name": name, "value": value, "gradient": gradient})

    table = pd.DataFrame(rows).set_index("name").drop(columns="loglik", errors="ignore")
    times = table[["value", "gradient"]]
    ratios = (times.iloc[0] / times).add_suffix(", times HSSM") if python else None
    shown = [(1e6 * times).add_suffix(", µs a trial"), ratios, table.drop(columns=times.columns)]
    print(pd.concat(shown, axis=1).to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    main()
