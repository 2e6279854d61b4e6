"""`shokado policy`: check, publish and replay policies, and fit the fusion."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shokado.specs.moderation import Moderation, Score
from shokado.specs.policies import Policy
from shokado.specs.refusals import Refusal
from shokado.specs.validation import describe

if TYPE_CHECKING:
    from shokado.functions.moderation.fitting import Example

commands = typer.Typer(no_args_is_help=True, help="Moderation policies and the fusion model.")
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
MOST_CHANGES_LISTED = 50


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
    """Show which past verdicts a policy would change. No model runs, and nothing is stored."""
    from shokado.functions.moderation import decide
    from shokado.functions.moderation.fusion import active_fusion

    outcomes = list(decide.replay(_stored(results, limit), _draft(file), active_fusion()))
    changes = [one for one in outcomes if one.before != one.after]
    if as_json:
        typer.echo(json.dumps({"replayed": len(outcomes), "changes": list(map(vars, changes))}))
        return
    typer.echo(f"{len(changes)} of {len(outcomes)} verdicts would change.")
    for (before, after), number in Counter((c.before, c.after) for c in changes).most_common():
        typer.echo(f"  {before} -> {after}: {number}")
    for one in changes[:MOST_CHANGES_LISTED]:
        typer.echo(f"{one.name}\t{one.before} -> {one.after}\t{one.rule}")
    if len(changes) > MOST_CHANGES_LISTED:
        typer.echo("--json lists the rest.")


@commands.command()
def fit(
    labels: File,
    force: Annotated[bool, typer.Option(help="Publish it even if it is no better.")] = False,
) -> None:
    """Fit the fusion to labelled JSON Lines, and publish it if it beats the one in force."""
    from shokado.functions.moderation import fitting
    from shokado.functions.moderation.fusion import active_fusion, publish_fusion

    examples = [_example(row, place, labels.parent) for place, row in _rows(labels)]
    fitted, current = fitting.fit_fusion(examples), active_fusion()
    old, new = fitting.quality_of(current, examples), fitting.held_out_quality(examples)
    for name, q in ((current.label, old), ("fitted, held out", new)):
        typer.echo(f"{name}: log loss {q.log_loss:.3f}, Brier {q.brier:.3f}, AUPRC {q.auprc:.3f}")
    if force or new.log_loss < old.log_loss:
        typer.echo(f"Fusion version {publish_fusion(fitted)} is in force.")
    else:
        typer.echo("It is no better, so it is not published; --force publishes it.")


@commands.command()
def unfit() -> None:
    """Go back to the default fusion: each category's highest score."""
    from shokado.functions.moderation.fusion import Fusion, publish_fusion

    typer.echo(f"Fusion version {publish_fusion(Fusion())}, the default, is in force.")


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


def _rows(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(_text_of(file).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if not isinstance(row, dict):
            raise _bad_row(f"line {number}", "it is not a JSON object")
        yield f"line {number}", row


def _stored(results: Path | None, limit: int) -> Iterator[tuple[str, Moderation]]:
    from shokado.functions.tasks.lookup import finished_results

    for name, row in _rows(results) if results else finished_results("moderate", limit):
        if row.get("result", row) is not None:
            yield name, _result(row.get("result", row), name)


def _result(value: object, place: str) -> Moderation:
    try:
        return Moderation.model_validate(value)
    except ValueError as error:
        raise _bad_row(place, describe(error)) from None


def _example(row: dict[str, Any], place: str, folder: Path) -> "Example":
    from shokado.functions.moderation.fitting import Example

    categories = row.get("categories", [])
    violates = row.get("violates", bool(categories) if "categories" in row else None)
    is_list = isinstance(categories, list) and all(isinstance(name, str) for name in categories)
    if violates not in (True, False) or not is_list:
        raise _bad_row(place, "it needs `violates` (true or false) or `categories` (a list)")
    return Example(_scores(row, place, folder), bool(violates), frozenset(categories))


def _scores(row: dict[str, Any], place: str, folder: Path) -> list[Score]:
    from shokado.verbs import moderate

    if "result" in row:
        result = _result(row["result"], place)
    elif "text" in row or "file" in row:
        result = moderate(folder / str(row["file"]) if "file" in row else None, row.get("text"))
    else:
        raise _bad_row(place, "it has no `result`, `text` or `file`")
    if failed := [run.name for run in result.detectors if run.error]:
        raise _bad_row(place, f"its scores lack those of {failed[0]}, which failed")
    return result.scores


def _bad_row(place: str, fault: str) -> Refusal:
    return Refusal("bad_request", f"Cannot use {place}: {fault}.", "Correct or remove it.")
