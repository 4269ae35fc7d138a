"""Column mappings, which turn a layout that is not recognised into the native table."""
