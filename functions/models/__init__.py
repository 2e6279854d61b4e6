"""One file per model. Each imports its framework on first use, never at import."""
