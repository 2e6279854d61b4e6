"""`shokado targets`."""

import json

import typer
from rich.console import Console
from rich.table import Table

from shokado import terminal


def register(app: typer.Typer) -> None:
    app.command()(targets)


def targets(as_json: terminal.AsJson = False) -> None:
    """List the models that files can be prepared for."""
    from shokado.functions.budget.pictures import fit_picture, least_picture_tokens
    from shokado.specs.contracts import all_targets
    from shokado.specs.settings import settings

    if as_json:
        print(json.dumps([target.model_dump(mode="json") for target in all_targets()]))
        return
    table = Table("Target", "Takes", "Tokens for a 12 MP photo", "Least", "Context", box=None)
    photo = (4032, 3024)
    for target in all_targets():
        senses = [
            name for name, rule in (("pictures", target.image), ("sound", target.audio)) if rule
        ]
        usual = least = context = "-"
        if target.image:
            usual = (
                f"{fit_picture(target, *photo, None, max_side_px=settings().max_side_px).tokens:,}"
            )
            least = f"{least_picture_tokens(target, *photo):,}"
        if target.limits.context_tokens:
            context = f"{target.limits.context_tokens:,}"
        table.add_row(target.name, ", ".join(senses) or "text", usual, least, context)
    Console(markup=False).print(table)
