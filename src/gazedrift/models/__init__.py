"""Models: what their parameters mean, and the likelihood of data under them."""
