"""Figures for a journal, and the page that reports them."""

from typing import TYPE_CHECKING

from gazedrift.lazy import on_first_use

if TYPE_CHECKING:
    from gazedrift.figures.forest import forest_plate as forest_plate
    from gazedrift.figures.page import Page as Page
    from gazedrift.figures.page import Section as Section
    from gazedrift.figures.panels import curve_panel as curve_panel
    from gazedrift.figures.panels import paths_panel as paths_panel
    from gazedrift.figures.plate import Panel as Panel
    from gazedrift.figures.plate import Plate as Plate
    from gazedrift.figures.recovery import recovery_plate as recovery_plate
    from gazedrift.figures.sections import curve_plates as curve_plates
    from gazedrift.figures.sections import methods_section as methods_section
    from gazedrift.figures.sections import statistics as statistics
    from gazedrift.figures.sections import statistics_sections as statistics_sections

_HOMES = {
    "Page": "page",
    "Panel": "plate",
    "Plate": "plate",
    "Section": "page",
    "curve_panel": "panels",
    "curve_plates": "sections",
    "forest_plate": "forest",
    "methods_section": "sections",
    "paths_panel": "panels",
    "recovery_plate": "recovery",
    "statistics": "sections",
    "statistics_sections": "sections",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
