"""The embedded records and queue: one SQLite file that the gateway and the workers share."""
