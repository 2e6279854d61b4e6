"""One module per command. Each adds itself with `register(app)`."""
