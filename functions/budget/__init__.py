"""What fits in a token budget. Pure arithmetic: it runs before any decoding."""
