"""Simulated choosers who need no kernel, and miscodings to plant in their tables."""

import numpy as np
import pandas as pd

NAMES = np.array(list("abcdefghijklmnop"))


def study(options=2, people=6, trials=80, pull=2.0, seed=1):
    """Two looks a trial. `pull` is what the last one adds to an option's logit."""
    rng, count = np.random.default_rng(seed), people * trials
    values = rng.integers(0, 8, (count, options))
    last = rng.integers(options, size=count)
    gaze = np.column_stack([(last + rng.integers(1, options, count)) % options, last])
    utility = values + pull * (np.arange(options) == last[:, None])
    table = pd.DataFrame(
        {
            "subject": np.arange(count) // trials,
            "trial": np.arange(count) % trials,
            "rt": rng.integers(1300, 1500, count),
            "choice": NAMES[(utility + rng.gumbel(size=values.shape)).argmax(axis=1)],
            **{f"value_{NAMES[i]}": values[:, i] for i in range(options)},
        }
    )
    duration = rng.integers(300, 500, (count, 2)) + np.array([0, 200])
    table = table.loc[table.index.repeat(2)].reset_index(drop=True)
    return table.assign(gaze=NAMES[gaze.ravel()], duration=duration.ravel())


def recoded(table, columns, people=None, order=None):
    """With the options reversed, or in this order, in some columns and for some people."""
    options = [name.removeprefix("value_") for name in table if name.startswith("value_")]
    codes = dict(zip(options, order or options[::-1], strict=True))
    rows = table["subject"].isin(table["subject"] if people is None else people)
    named = table[columns].astype(str)
    return table.assign(
        **{name: named[name].mask(rows, named[name].map(codes)) for name in columns}
    )
