"""Sound: decode, level, cut at pauses and transcribe."""
