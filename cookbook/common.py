"""What the cookbook's scripts share: taking part of a study, printing, and the command line."""

import argparse
from collections.abc import Callable, Mapping

import pandas as pd
from matplotlib.figure import Figure

import gazedrift as gd

Tables = dict[str, pd.DataFrame]

# One person's lapse rate often comes out as 0, and then one held-out guess outweighs all else.
LAPSE = {"lapse": 0.02}


def part(data: gd.Data, people: int | None, trials: int | None) -> gd.Data:
    """The first people, and the first trials of each. None means all."""
    subject = data.trials["subject"]
    early = subject.groupby(subject).cumcount() < (trials or len(subject))
    return data.select(subject.isin(subject.unique()[:people]) & early)


def ranking(found: gd.ModelComparison) -> pd.DataFrame:
    """The models, best first, with how far each is behind the best in log-likelihood."""
    table = found.table.set_index("model")
    table = table.filter(["parameters", "loglik", "aic", "held_out", "best_for"])
    tests = found.tests
    if found.criterion == "held_out":
        tests, table = tests[tests["test"] == "held out"], table.drop(columns="aic")
    best = table.index[0]
    ahead = tests[tests["model"] == best].set_index("against")
    # A nested test is always of the larger model, even where the smaller comes first.
    smaller = tests[tests["against"] == best].set_index("model")
    gaps = pd.concat([ahead, smaller.assign(difference=-smaller["difference"])])
    return table.join(gaps[["difference", "se", "p"]].rename(columns={"difference": "behind"}))


def estimates(fits: Mapping[str, gd.Fit]) -> pd.DataFrame:
    """A column for each fit: its estimates, or their medians over people."""
    medians = {
        name: fit.table.groupby("parameter", sort=False)["estimate"].median()
        for name, fit in fits.items()
    }
    return pd.DataFrame(medians)


def intervals(fits: Mapping[str, gd.Fit], parameters: list[str]) -> pd.DataFrame:
    """Some estimates of pooled fits, with 95% intervals that allow for people's differences."""
    tables = {name: fit.table.set_index("parameter") for name, fit in fits.items()}
    table = pd.concat(tables, names=["model"])[["estimate", "low", "high"]]
    return table[table.index.isin(parameters, level="parameter")]


def show(tables: Tables) -> None:
    def number(x: float) -> str:
        return f"{x:.1f}" if abs(x) >= 100 else f"{x:.3g}"

    for title, table in tables.items():
        text = table.to_string(float_format=number, na_rep="", index_names=False)
        print(title, *(line.rstrip() for line in text.splitlines()), "", sep="\n")


def draw(tables: Tables, file: str) -> None:
    """Each ranking as bars, with one standard error either way."""
    rankings = {title: table for title, table in tables.items() if "behind" in table}
    height = 1 + 0.25 * max(map(len, rankings.values()))
    figure = Figure((4 * len(rankings) + 1, height), layout="constrained")
    panels = figure.subplots(1, len(rankings), squeeze=False)[0]
    for panel, (title, table) in zip(panels, rankings.items(), strict=True):
        names = [", ".join(x) if isinstance(x, tuple) else x for x in table.index]
        panel.barh(names, table["behind"].fillna(0), xerr=table["se"], color="#7aa6c2")
        panel.set(title=title, xlabel="Log-likelihood behind the best")
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=90)


def run(main: Callable[[int | None, int | None], Tables], question: str | None) -> None:
    parser = argparse.ArgumentParser(description=question)
    parser.add_argument("people", type=int, nargs="?", help="use only so many people")
    parser.add_argument("trials", type=int, nargs="?", help="and only so many trials of each")
    parser.add_argument("--figure", help="draw the rankings in this file")
    given = parser.parse_args()
    if any(count is not None and count < 2 for count in (given.people, given.trials)):
        parser.error("a comparison needs at least 2 people, and 2 trials of each")
    tables = main(given.people, given.trials)
    show(tables)
    if given.figure:
        draw(tables, given.figure)
