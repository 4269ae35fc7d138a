"""One self-contained HTML page of paragraphs, tables and figures."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from gazedrift.analysis.coefficients import CoefficientTable
from gazedrift.figures.plate import Plate
from gazedrift.inference.result import with_tiny_p
from gazedrift.output import run, write_table, write_text

_FOLDED_BEYOND = 20  # rows
_MOST_ROWS = 2000


class _Saved(NamedTuple):
    plate: Plate
    images: list[tuple[str, str]]  # each panel's description, and its SVG in base 64


Block = str | list[str] | pd.DataFrame | CoefficientTable | Plate | _Saved  # a str is a paragraph


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]
    unfolded: bool = False  # shows long tables at once


def with_figures_saved(section: Section, folder: Path) -> Section:
    """The slow part of saving a page in this folder. A section that is ready may go early."""

    def saved(plate: Plate) -> _Saved:
        plate.save(folder / "figures")
        return _Saved(plate, _images(plate))

    return section._replace(
        blocks=[saved(x) if isinstance(x, Plate) else x for x in section.blocks]
    )


@dataclass(frozen=True, eq=False)
class Page:
    title: str
    sections: Sequence[Section]
    simulated: bool = False
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # saved in full, by name

    def html(self) -> str:
        loader = jinja2.PackageLoader("gazedrift.figures", ".")
        environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        return environment.get_template("page.html").render(page=self, prepare=_prepare)

    def save(self, path: Path) -> None:
        """Write the page, with its figures and tables in folders beside it."""
        names = [path.name, *(f"tables/{name}.csv" for name in self.tables)]
        with run(path.parent, names) as staged:
            for name, table in self.tables.items():
                write_table(staged / "tables" / f"{name}.csv", table, self.simulated)
            sections = [with_figures_saved(section, staged) for section in self.sections]
            for section in sections:
                for block in section.blocks:
                    if isinstance(block, CoefficientTable):
                        block.save(staged / "tables")
            write_text(staged / path.name, replace(self, sections=sections).html())


def _images(plate: Plate) -> list[tuple[str, str]]:
    return [(panel.description, base64.b64encode(svg).decode()) for panel, svg in plate.svgs()]


def _prepare(block: Block) -> dict[str, Any]:
    if isinstance(block, _Saved):
        return block._asdict()
    if isinstance(block, Plate):
        return {"plate": block, "images": _images(block)}
    if isinstance(block, CoefficientTable):
        return {"coefficients": block}
    if isinstance(block, pd.DataFrame):
        shown = block.head(_MOST_ROWS)
        return {
            "header": list(block.columns),
            "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in block.dtypes],
            "rows": [list(map(_cell, row)) for row in with_tiny_p(shown).to_numpy(object)],
            "count": len(block),
            "long": len(block) > _FOLDED_BEYOND,
        }
    return {"text": block} if isinstance(block, str) else {"points": block}


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.3g}"
