"""Live streams. `reader` decodes in a subprocess, `feed` guards it, and `live` makes the events."""
