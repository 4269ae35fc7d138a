"""The χ² fit to quantiles of the response times."""
