"""Figures for a journal, and the page that reports them."""

from gazedrift.figures.forest import forest_plate
from gazedrift.figures.page import Page, Section
from gazedrift.figures.panels import curve_panel, paths_panel
from gazedrift.figures.plate import Panel, Plate
from gazedrift.figures.sections import (
    curve_plates,
    methods_section,
    statistics,
    statistics_sections,
)

__all__ = [
    "Page",
    "Panel",
    "Plate",
    "Section",
    "curve_panel",
    "curve_plates",
    "forest_plate",
    "methods_section",
    "paths_panel",
    "statistics",
    "statistics_sections",
]
