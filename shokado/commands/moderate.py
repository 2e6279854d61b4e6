"""`shokado moderate`."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shokado
from shokado import terminal
from shokado.specs.refusals import Refusal

if TYPE_CHECKING:
    from shokado.specs.moderation import Moderation


def register(app: typer.Typer) -> None:
    app.command()(moderate)


def moderate(
    path: Annotated[Path | None, typer.Argument(help="A file, or a folder to sweep.")] = None,
    text: Annotated[str | None, typer.Option(help="A title or comment.")] = None,
    context: Annotated[str | None, typer.Option(help="A JSON object for the rules.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Sweep every file again.")] = False,
    as_json: terminal.AsJson = False,
    server: terminal.Server = None,
) -> None:
    """Allow, review or block a file, a text or each file in a folder. A stopped sweep resumes."""
    request = {"text": text, "context": _parsed(context)}
    if path is None and text is None:
        raise typer.BadParameter("Give a file, a folder or --text.")
    if path is not None and path.is_dir():
        refused = _sweep(path, request, server, restart, as_json)
        raise typer.Exit(1 if refused else 0)
    with terminal.progress_bars() as bars, terminal.following(bars, path.name if path else "text"):
        result = terminal.verbs(server).moderate(path, **request)
    if as_json:
        print(result.model_dump_json())
    else:
        _explain(result)


def _parsed(context: str | None) -> dict[str, Any] | None:
    try:
        facts = json.loads(context) if context else None
    except (ValueError, RecursionError):
        facts = context
    if not isinstance(facts, dict | None):
        raise typer.BadParameter("""--context is a JSON object, such as '{"region": "de"}'.""")
    return facts


def _explain(result: "Moderation") -> None:
    lines = [f"{result.verdict} (risk {result.score:.2f}): {result.reason}"]
    for item in result.evidence:
        time = f" at {item.time_s:.1f} s" if item.time_s is not None else ""
        page = f" on page {item.page}" if item.page is not None else ""
        quote = f": {item.quote!r}" if item.quote else ""
        lines.append(f"  {item.category} {item.score:.2f} in {item.origin}{time}{page}{quote}")
    lines += [f"  {each.code}: {each.detail}" for each in result.degradations]
    print(terminal.printable("\n".join(lines)))


def _sweep(
    folder: Path, request: dict[str, Any], server: str | None, restart: bool, as_json: bool
) -> int:
    """Prints every file's outcome, those of an earlier run first. Returns how many were refused."""
    from shokado.specs.settings import settings
    from shokado.sweep import Journal, judge_here, judge_on_server

    files, tally = terminal.files_in([folder], skip=settings().home), Counter[str]()
    if not files:
        raise Refusal("not_found", "That folder holds no files.", "Name a file or another folder.")
    journal, pending = Journal(folder, request | {"server": server}, restart), []
    for path in files:
        if earlier := journal.earlier_verdict(path):
            tally[_show(path, earlier, as_json)] += 1
        else:
            pending.append(path)
    if done := tally.total():
        print(f"{done:,} judged in an earlier run; --restart judges them again.", file=sys.stderr)
    with terminal.progress_bars() as bars:
        overall = bars.add_task("files", total=len(files), completed=done)

        def moderate_here(path: Path) -> "Moderation":
            with terminal.following(bars, path.name):
                return shokado.moderate(path, **request)

        for judged in (
            judge_on_server(pending, shokado.Client(server), journal, **request)
            if server
            else judge_here(pending, moderate_here)
        ):
            journal.note(judged)
            tally[_show(*judged, as_json)] += 1
            bars.advance(overall)
    counts = ", ".join(
        f"{tally[name]:,} {name}" for name in ("allow", "review", "block", "refused")
    )
    print(f"{len(files):,} files: {counts}", file=sys.stderr)
    return tally["refused"]


def _show(path: Path, outcome: "Moderation | Refusal", as_json: bool) -> str:
    if isinstance(outcome, Refusal):
        terminal.show_refusal(outcome, path)
        if as_json:
            print(json.dumps({"path": str(path), "error": outcome.to_problem()}), flush=True)
        return "refused"
    if as_json:
        line = json.dumps({"path": str(path), **outcome.model_dump(mode="json")})
    else:
        why = f" ({', '.join(outcome.categories) or outcome.rule})" if outcome.flagged else ""
        line = terminal.printable(f"{path}: {outcome.verdict} {outcome.score:.2f}{why}")
    print(line, flush=True)
    return outcome.verdict
