"""`shokado policy`: check, publish and replay policies."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from shokado.specs.moderation import Moderation
from shokado.specs.policies import Policy
from shokado.specs.refusals import Refusal

commands = typer.Typer(no_args_is_help=True, help="Moderation policies.")
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
MAX_CHANGES_LISTED = 50


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="policy")


@commands.command()
def show(version: Annotated[int | None, typer.Argument(min=0)] = None) -> None:
    """Print the policy in force, or an earlier version, as TOML. Version 0 is the default."""
    from shokado.functions.moderation.policies import active_policy, published

    typer.echo(published(active_policy().version if version is None else version).source, nl=False)


@commands.command()
def check(file: File) -> None:
    """Check a policy without applying it."""
    from shokado.functions.moderation.policies import check_logos

    check_logos(_draft(file), file.parent)
    typer.echo("The policy is valid.")


@commands.command()
def publish(file: File, note: Annotated[str, typer.Option(help="Why it changed.")] = "") -> None:
    """Check a policy and put it in force. A running server takes it up at once."""
    from shokado.functions.moderation import policies

    _draft(file)
    typer.echo(f"{policies.publish(_text_of(file), file.parent, note).label} is in force.")


@commands.command()
def history() -> None:
    """List every version, newest first."""
    from shokado.functions.moderation import policies

    for version in policies.history():
        try:
            record = policies.published(version)
            typer.echo(f"{record.policy.label}\t{record.published_at or '-'}\t{record.note}")
        except Refusal as refusal:
            typer.echo(refusal.cause)


@commands.command()
def rollback(version: Annotated[int, typer.Argument(min=0)]) -> None:
    """Publish an earlier version again."""
    from shokado.functions.moderation.policies import roll_back

    typer.echo(f"{roll_back(version).label} is in force; it is a copy of version {version}.")


@commands.command()
def replay(
    file: File,
    results: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="JSON Lines of results, in place of tasks."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest tasks.")] = 10_000,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Show what a policy would decide otherwise than the one in force. Nothing is stored."""
    from shokado.functions.moderation.decide import under_both
    from shokado.functions.moderation.fusion import active_fusion
    from shokado.functions.moderation.policies import active_policy

    stored = _stored(results, limit)
    outcomes = list(under_both(stored, active_policy(), _draft(file), active_fusion()))
    changes = [one for one in outcomes if one.before != one.after]
    if as_json:
        typer.echo(json.dumps({"replayed": len(outcomes), "changes": list(map(vars, changes))}))
        return
    typer.echo(f"{len(changes)} of {len(outcomes)} verdicts would change.")
    for (before, after), number in Counter((c.before, c.after) for c in changes).most_common():
        typer.echo(f"  {before} -> {after}: {number}")
    for one in changes[:MAX_CHANGES_LISTED]:
        typer.echo(f"{one.name}\t{one.before} -> {one.after}\t{one.rule}")
    if len(changes) > MAX_CHANGES_LISTED:
        typer.echo("--json lists the rest.")


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeError:
        raise Refusal("bad_request", f"{file.name} is not UTF-8.", "Save it as UTF-8.") from None


def _draft(file: Path) -> Policy:
    from shokado.functions.moderation import policies, rules

    policy = policies.read_policy(_text_of(file))
    for warning in rules.warnings(policy):
        typer.echo(f"Warning: {warning}.", err=True)
    return policy


def _stored(results: Path | None, limit: int) -> Iterator[tuple[str, Moderation]]:
    from shokado.functions.learning.jsonl import as_result, rows_of
    from shokado.functions.tasks.lookup import finished_results

    for name, row in rows_of(results) if results else finished_results("moderate", limit):
        if row.get("result", row) is not None:
            yield name, as_result(row.get("result", row), name)
