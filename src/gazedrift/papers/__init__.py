"""One script per paper, which reproduces it with gazedrift's public functions."""
