"""Eye trackers' exports. Each format is a module that gives an `Export`; the rest is shared."""

from gazedrift.data.trackers.opening import read_tracker, starter_mapping

__all__ = ["read_tracker", "starter_mapping"]
