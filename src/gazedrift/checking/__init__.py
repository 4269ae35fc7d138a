"""Signs that data were misread, which `check` lists and every fit passes on."""
