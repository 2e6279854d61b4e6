"""Keeps blobs from retention for as long as something other than a task or a file needs them."""

from collections.abc import Iterable

from shokado.functions.stores.backends import database
from shokado.functions.stores.database import Transaction


def hold(
    holder: str,
    digests: Iterable[str],
    until: float | None = None,
    tx: Transaction | None = None,
) -> None:
    """`holder` names the need, such as `review:ID`. With no `until` it lasts until `let_go`."""
    for digest in sorted(set(digests)):
        (tx or database()).write(
            """INSERT INTO blob_holds VALUES (?, ?, ?)
            ON CONFLICT (holder, digest) DO UPDATE SET held_until = excluded.held_until""",
            (holder, digest, until),
        )


def let_go(holder: str, tx: Transaction | None = None) -> None:
    (tx or database()).write("DELETE FROM blob_holds WHERE holder = ?", (holder,))


def held_by(holder: str) -> list[str]:
    rows = database().read("SELECT digest FROM blob_holds WHERE holder = ?", (holder,))
    return [row["digest"] for row in rows]
