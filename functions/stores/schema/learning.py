"""Examples, heads and rollouts."""

from shokado.functions.stores.migrations import Migration

MIGRATIONS: list[Migration] = []
