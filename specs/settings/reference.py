"""docs/settings.md, written from the settings' own descriptions."""

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from shokado.specs.settings import Settings

_OPENING = """# Settings

Set a variable, `SHOKADO_` and the name in capitals, or write the name in `shokado.toml` in the data
folder. `SHOKADO_CONFIG` names another file. A variable wins over the file. In a variable, a list is
comma-separated and a table is JSON. Settings are read once, at start.

`make format` writes this page from `specs/settings/`.
"""


def _default(name: str, field: FieldInfo) -> str:
    value = "~/.shokado" if name == "home" else field.get_default(call_default_factory=True)
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    if value in (None, "", {}):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def settings_page() -> str:
    lines = [_OPENING]
    for section in Settings.__bases__[1:]:
        assert issubclass(section, BaseModel)
        title = section.__name__.removesuffix("Settings").replace("Lane", " lane")
        lines += [f"## {title}\n", "| Name | Default | Meaning |", "|---|---|---|"]
        for name, field in section.model_fields.items():
            meaning = (field.description or "").replace("|", "\\|")
            lines.append(f"| `{name}` | {_default(name, field)} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(settings_page(), end="")
