"""What Shokado promises, as data: targets, limits, results, refusals and settings."""
