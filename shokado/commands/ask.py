"""`shokado ask` and `shokado search`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from shokado import terminal


def register(app: typer.Typer) -> None:
    app.command()(ask)
    app.command()(search)


def ask(
    files: Annotated[list[Path], typer.Argument(help="One file, or several to compare.")],
    question: str,
    model: Annotated[str | None, typer.Option(help="Default: the local model.")] = None,
    max_tokens: terminal.MaxTokens = None,
    mode: terminal.Mode = None,
    policy: terminal.Policy = None,
    password: terminal.Password = None,
    as_json: terminal.AsJson = False,
    server: terminal.Server = None,
) -> None:
    """Answer a question about files, citing pages or times."""
    files = terminal.files_in(files)
    with terminal.progress_bars() as bars, terminal.following(bars, "asking"):
        answer = terminal.verbs(server).ask(
            files, question, model, max_tokens, mode, policy=policy, password=password
        )
    if as_json:
        print(answer.model_dump_json())
        return
    print(terminal.printable(answer.answer))
    for cited in answer.citations:
        name = f"{files[cited.file].name}, " if len(files) > 1 else ""
        print(
            terminal.printable(f"  [{name}{_place(cited.page, cited.time_s)}] {cited.quote or ''}")
        )
    for degradation in answer.degradations:
        print(terminal.printable(f"{degradation.code}: {degradation.detail}"), file=sys.stderr)


def search(
    file: Path,
    question: str,
    k: Annotated[int, typer.Option("-k", "--k", help="How many hits.")] = 5,
    password: terminal.Password = None,
    as_json: terminal.AsJson = False,
    server: terminal.Server = None,
) -> None:
    """Find the pages or moments that best match a question."""
    with terminal.progress_bars() as bars, terminal.following(bars, file.name):
        hits = terminal.verbs(server).search(file, question, k, password)
    if as_json:
        print(json.dumps({"hits": [hit.model_dump() for hit in hits]}))
        return
    for hit in hits:
        print(
            terminal.printable(f"{_place(hit.page, hit.time_s):>10}  {hit.score:6.3f}  {hit.quote}")
        )


def _place(page: int | None, time_s: float | None) -> str:
    return f"page {page}" if page else f"{time_s or 0:.1f} s"
