"""How gaze shapes choice: the attentional drift-diffusion model, exact and fast."""

import lazy_loader

__version__ = "0.5.0"

# The names in __init__.pyi are imported on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
