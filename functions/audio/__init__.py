"""Sound: decoding it, cutting it at pauses, transcribing it and fitting it to a budget."""
