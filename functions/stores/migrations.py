"""Brings a database up to the schema. Each file in `schema/` counts its own versions."""

import importlib
import pkgutil
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shokado.functions.stores import schema
from shokado.functions.stores.database import Database, Dialect, Transaction
from shokado.specs.refusals import Refusal


class Only(NamedTuple):
    """A statement for one of the two databases."""

    dialect: Dialect
    statement: str


Migration = tuple[str | Only, ...]
Schema = Mapping[str, Sequence[Migration]]

VERSIONS = """CREATE TABLE IF NOT EXISTS schema_versions (
    name TEXT PRIMARY KEY, version BIGINT NOT NULL)"""
SPELLINGS: dict[Dialect, dict[str, str]] = {
    "sqlite": {"BIGSERIAL PRIMARY KEY": "INTEGER PRIMARY KEY AUTOINCREMENT", "BYTEA": "BLOB"},
    # Text sorts by its bytes, as in SQLite, whatever the server's locale.
    "postgresql": {"TEXT": 'TEXT COLLATE "C"', "WITHOUT ROWID": ""},
}


def current_schema() -> Schema:
    names = [module.name for module in pkgutil.iter_modules(schema.__path__)]
    names.sort(key=lambda name: (name != "tasks", name))  # The others may refer to tasks.
    return {name: importlib.import_module(f"{schema.__name__}.{name}").MIGRATIONS for name in names}


def migrate(database: Database, wanted: Schema) -> None:
    """All or nothing. Of processes that start together, one does the work and the rest wait."""
    with database.transaction("schema") as transaction:
        transaction.write(VERSIONS)
        rows = transaction.read("SELECT name, version FROM schema_versions")
        applied = {row["name"]: row["version"] for row in rows}
        for name, migrations in wanted.items():
            if (version := applied.get(name, 0)) > len(migrations):
                raise _from_a_newer_release(name, version, len(migrations))
            for number, migration in enumerate(migrations[version:], start=version + 1):
                _apply(transaction, database.dialect, migration)
                transaction.write(
                    """INSERT INTO schema_versions VALUES (?, ?)
                    ON CONFLICT (name) DO UPDATE SET version = excluded.version""",
                    (name, number),
                )


def _apply(transaction: Transaction, dialect: Dialect, migration: Migration) -> None:
    for statement in migration:
        if isinstance(statement, str):
            for portable, native in SPELLINGS[dialect].items():
                statement = re.sub(rf"\b{portable}\b", native, statement)
            transaction.write(statement)
        elif statement.dialect == dialect:
            transaction.write(statement.statement)


def _from_a_newer_release(name: str, version: int, known: int) -> Refusal:
    return Refusal(
        "invalid_settings",
        f"The database's {name} have schema version {version}; this release knows {known}.",
        "Upgrade Shokado, or set SHOKADO_HOME or SHOKADO_DATABASE_URL to another store.",
    )
