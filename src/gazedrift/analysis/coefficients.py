"""Regressions side by side, as journals print them: as text, HTML, LaTeX and CSV."""

import os
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from gazedrift.analysis.latex import escaped
from gazedrift.analysis.regression import Regression
from gazedrift.errors import InputError
from gazedrift.output import files, write_table, write_text

_STARS = {"***": 0.001, "**": 0.01, "*": 0.05, "†": 0.1}
_NUMBERS = ["estimate", "se", "p"]
# The rows under the terms: a label, the attribute of Regression, and its format.
_FOOT = [
    ("AIC", "aic", ".2f"),
    ("BIC", "bic", ".2f"),
    ("Log-likelihood", "loglik", ".2f"),
    ("Observations", "observations", "d"),
    ("People", "people", "d"),
    ("Status", "status", "s"),
]
_HTML = """\
<table class="coefficients">
<caption>{{ table.heading }}</caption>
<thead><tr><td></td>
{%- for name in table.models %}<th scope="col">{{ name }}</th>{% endfor %}</tr></thead>
{% for rows in groups %}
<tbody>
{% for label, cells in rows %}
<tr><th scope="row">{{ label }}</th>{% for cell in cells %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</tbody>
{% endfor %}
<tfoot><tr><td colspan="{{ table.models|length + 1 }}">{{ table.legend }}</td></tr></tfoot>
</table>
"""
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{{ table.name }}</title>
<style>
table { border-collapse: collapse; margin: 2em auto; font-variant-numeric: tabular-nums; }
caption { text-align: left; padding-bottom: .6em; }
thead, tbody { border-block: 1px solid; }
th, td { padding: .15em .8em; text-align: center; font-weight: normal; }
th[scope=row], tfoot td { text-align: left; }
</style>
{{ table.html()|safe }}
</html>
"""

Row = tuple[str, list[str]]  # a label, and a cell for each model


@dataclass(frozen=True, eq=False)
class CoefficientTable:
    """A column for each model, with its terms above its measures of fit and its status."""

    name: str  # of its files
    caption: str
    models: Mapping[str, Regression]
    simulated: bool = False

    @property
    def heading(self) -> str:
        return "Simulated data. " * self.simulated + self.caption

    def __post_init__(self) -> None:
        for name, model in self.models.items():
            if repeated := list(model.table["term"][model.table["term"].duplicated()]):
                raise InputError(f"The model {name!r} has two terms named {repeated[0]!r}.")

    @property
    def legend(self) -> str:
        levels = ", ".join(f"{stars} p < {level}" for stars, level in _STARS.items())
        return f"{levels}. Standard errors in parentheses."

    def long(self) -> pd.DataFrame:
        """A row for each term of each model."""
        rows = [
            (name, *row, model.status)
            for name, model in self.models.items()
            for row in model.table[["term", *_NUMBERS]].to_numpy()
        ]
        return pd.DataFrame(rows, columns=["model", "term", *_NUMBERS, "status"])

    def formatted(self) -> pd.DataFrame:
        """The printed cells. One is empty if the model lacks the term, and n/a if it lost it."""
        rows = [[label, *cells] for group in self._groups() for label, cells in group]
        return pd.DataFrame(rows, columns=[*self._headings("term"), *self.models])

    def html(self) -> str:
        """A table element with its caption and legend, to place in a page."""
        return self._render(_HTML)

    def latex(self) -> str:
        """A table environment, for a document that uses the booktabs package."""
        terms, foot = self._groups()
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{escaped(self.heading)}}}",
            r"\smallskip",
            r"\makebox[\linewidth]{%",  # stays centred if it is wider than the text
            rf"\begin{{tabular}}{{@{{}}l{'c' * len(self.models)}}}",
            r"\toprule",
            _latex_row("", [escaped(name) for name in self.models]),
            r"\midrule",
            *(_latex_row(label, list(map(_latex_cell, cells))) for label, cells in terms),
            r"\midrule",
            *(_latex_row(label, list(map(_latex_cell, cells))) for label, cells in foot),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip{{\footnotesize {escaped(self.legend)}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write name.csv, name.html and name.tex."""
        if not self.name or Path(self.name).name != self.name:
            raise InputError(f"A table's name must be a plain file name, not {self.name!r}.")
        csv, html, tex = (f"{self.name}.{kind}" for kind in ("csv", "html", "tex"))
        with files(folder, [csv, html, tex]) as staged:
            write_table(staged / csv, self._numbers(), self.simulated)
            write_text(staged / html, self._render(_PAGE))
            write_text(staged / tex, self.latex())

    def __repr__(self) -> str:
        rows = [("", list(self.models)), *(row for group in self._groups() for row in group)]
        columns = zip(*([label, *cells] for label, cells in rows), strict=True)
        first, *widths = (max(map(len, column)) for column in columns)
        lines = [
            "  ".join([label.ljust(first), *map(str.center, cells, widths)]).rstrip()
            for label, cells in rows
        ]
        return "\n".join([textwrap.fill(self.heading, 100), *lines, self.legend])

    def _repr_html_(self) -> str:
        return self.html()

    def _terms(self) -> dict[str, dict[str, list[float]]]:
        """Estimate, SE and p by term and model, with the terms in order of first appearance."""
        terms: dict[str, dict[str, list[float]]] = {}
        for name, term, *numbers, _ in self.long().to_numpy():
            terms.setdefault(term, {})[name] = numbers
        return terms

    def _groups(self) -> tuple[list[Row], list[Row]]:
        """The printed rows of the terms, and those under them."""
        terms: list[Row] = []
        for term, found in self._terms().items():
            pairs = [_printed(*found[name]) if name in found else ("", "") for name in self.models]
            terms += [(term, [pair[0] for pair in pairs]), ("", [pair[1] for pair in pairs])]
        foot = [
            (label, ["" if pd.isna(value) else format(value, form) for value in self._each(field)])
            for label, field, form in _FOOT
        ]
        return terms, foot

    def _numbers(self) -> pd.DataFrame:
        """The same layout with bare numbers, since a spreadsheet reads "(0.13)" as negative."""
        rows = [
            [term, kind, *(found[name][i] if name in found else np.nan for name in self.models)]
            for term, found in self._terms().items()
            for i, kind in enumerate(_NUMBERS)
        ]
        rows += [[label, "", *self._each(field)] for label, field, _ in _FOOT]
        return pd.DataFrame(rows, columns=[*self._headings("term", "statistic"), *self.models])

    def _each(self, field: str) -> list[float | str]:
        return [getattr(model, field) for model in self.models.values()]

    def _headings(self, *names: str) -> list[str]:
        """These column names, changed where a model has the same one."""
        if any(name in self.models for name in names):
            return self._headings(*(f"{name}_" for name in names))
        return list(names)

    def _render(self, template: str) -> str:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True)
        return environment.from_string(template).render(table=self, groups=self._groups())


def _printed(estimate: float, se: float, p: float) -> tuple[str, str]:
    if np.isnan(estimate):
        return "n/a", ""
    stars = next((stars for stars, level in _STARS.items() if p < level), "")
    return _number(estimate) + stars, f"({_number(se)})"


def _number(value: float) -> str:
    """Two decimals, as in the papers, where those show the value well."""
    size = abs(value)
    if np.isnan(size):
        return "n/a"
    if size == 0 or 0.01 <= size < 1e5:
        return f"{value:.2f}"
    return f"{value:#.2g}" if size < 1 else f"{value:.2e}"


def _latex_row(label: str, cells: list[str]) -> str:
    start = escaped(label)
    if len(label) > 28:  # long interactions wrap, or four models would run off the page
        start = rf"\parbox[b]{{0.36\linewidth}}{{\raggedright\strut {start}}}"
    return " & ".join([start, *cells]) + r" \\"


def _latex_cell(cell: str) -> str:
    """Give a printed number a true minus and power, and stars that leave it centred."""
    number = cell.rstrip("".join(_STARS))
    stars = cell.removeprefix(number).replace("†", r"\dagger")
    number = re.sub(r"e([+-]\d+)", lambda power: rf"\times10^{{{int(power[1])}}}", number)
    number = f"${number}$" if re.search(r"\d", number) else number
    return number + (rf"\rlap{{$^{{{stars}}}$}}" if stars else "")
