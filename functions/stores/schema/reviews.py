"""Reviews and their decisions."""

from shokado.functions.stores.migrations import Migration

MIGRATIONS: list[Migration] = []
