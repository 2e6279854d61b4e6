"""One router per module. Every module here is mounted on the gateway."""
