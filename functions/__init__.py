"""The work, as plain typed functions that know nothing of the server."""
