# The public names. Type checkers read this file, and so does lazy_loader at run time.

from .forest import forest_plate as forest_plate
from .page import Page as Page
from .page import Section as Section
from .panels import curve_panel as curve_panel
from .panels import paths_panel as paths_panel
from .plate import Panel as Panel
from .plate import Plate as Plate
from .recovery import recovery_plate as recovery_plate
from .report_folder import two_step_files as two_step_files
from .sections import curve_plates as curve_plates
from .sections import methods_section as methods_section
from .sections import statistics as statistics
from .sections import statistics_sections as statistics_sections
