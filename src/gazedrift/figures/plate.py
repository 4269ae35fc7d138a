"""A figure of lettered panels, saved with the numbers behind it."""

import io
import os
import re
import string
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from gazedrift.output import files, replacing, write_table

_PANEL_INCHES = (2.4, 2.15)  # three across fill a journal's page
_STYLE: dict[str, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # spares a search for what the title might overlap
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 6.5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # text stays editable
    "svg.hashsalt": "gazedrift",
    "text.parse_math": False,  # an option may be named "$5 or $10"
}


class Panel(NamedTuple):
    name: str
    description: str
    table: pd.DataFrame
    draw: Callable[[Axes], None]


@dataclass(frozen=True, eq=False)
class Plate:
    """Panels that make one figure. `name` is that of its files."""

    name: str
    caption: str
    panels: Sequence[Panel]
    simulated: bool = False  # whether even the "data" in it are simulated
    height: float = _PANEL_INCHES[1]  # of a panel, in inches
    width: float = _PANEL_INCHES[0]
    columns: int | None = None  # of panels; by default up to three

    @classmethod
    def lettered(cls, name: str, heading: str, panels: Sequence[Panel], simulated: bool) -> "Plate":
        """With a caption that goes on to describe each panel."""
        parts = [
            f"({_letter(i)}) " + re.sub(r" \(Fig.*\)", "", panel.description)
            for i, panel in enumerate(panels)
        ]
        return cls(name, " ".join([heading, *parts]), panels, simulated)

    def figure(self) -> Figure:
        """As a matplotlib figure, to restyle."""
        count = len(self.panels)
        columns = self.columns or (2 if count == 4 else min(count, 3))
        rows = -(-count // columns)
        with _styled():
            figure = Figure((columns * self.width, rows * self.height), layout="constrained")
            for i in range(count):
                self._draw(figure.add_subplot(rows, columns, i + 1), i)
            if self.simulated:
                figure.suptitle("Simulated data", x=0.99, ha="right", size=7, color="0.4")
        return figure

    def table(self) -> pd.DataFrame:
        """Every number that is drawn."""
        tables = {(_letter(i), panel.name): panel.table for i, panel in enumerate(self.panels)}
        names = ["panel", "curve"]
        own = {name: f"{name}_covariate" for name in names}
        tables = {key: table.rename(columns=own) for key, table in tables.items()}
        table = pd.concat(tables, names=names).reset_index(names).reset_index(drop=True)
        return table.replace({"source": {"data": "simulated data"}}) if self.simulated else table

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the figure as PDF and PNG, and its numbers as CSV."""
        png, pdf, csv = (f"{self.name}.{kind}" for kind in ("png", "pdf", "csv"))
        with files(folder, [png, pdf, csv]) as staged, _styled():
            # Left to savefig, each file would find the layout again and draw the figure twice.
            figure = self.figure()
            figure.set_dpi(300)
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine(None)
            with replacing(staged / png) as path:
                figure.savefig(path, dpi=300)
            with replacing(staged / pdf) as path:
                figure.savefig(path, metadata={"CreationDate": None})
            write_table(staged / csv, self.table(), self.simulated)

    def svgs(self) -> Iterator[tuple[Panel, bytes]]:
        """Each panel by itself, so that a page can arrange them to suit the screen."""
        for i, panel in enumerate(self.panels):
            with _styled():
                figure, file = Figure((2.6, height := self.height + 0.15)), io.BytesIO()
                self._draw(figure.add_axes((0.26, 0.48 / height, 0.69, 1 - 0.71 / height)), i)
                figure.savefig(file, format="svg", metadata={"Date": None})
            yield panel, file.getvalue()

    def _draw(self, axes: Axes, i: int) -> None:
        self.panels[i].draw(axes)
        axes.set_title(_letter(i) if len(self.panels) > 1 else "", weight="bold")


def _letter(i: int) -> str:
    return string.ascii_uppercase[i % 26]


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
