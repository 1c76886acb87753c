"""Writes python.md from the docstrings: `python docs/make_reference.py`."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import halfseen as hs
from halfseen.extraction.inputs import InputOptions
from halfseen.inference.detection import DetectionModel

PAGE = Path(__file__).with_name("python.md")
SECTION = re.compile(r"^(Args|Returns|Yields|Raises|Example):\n", re.MULTILINE)
INTRODUCTION = """# Python reference

```python
import halfseen as hs
```

[Commands and Python](commands.md) pairs each function with its command. This page is made from the docstrings, by
`python docs/make_reference.py`."""
GROUPS: dict[str, dict[str, Any]] = {
    "Functions": {f"hs.{name}": getattr(hs, name) for name in dir(hs) if name.islower()},
    "Inputs": {"InputOptions": InputOptions},
    "Models": {
        "hs.Model": hs.Model,
        "Model.predict": hs.Model.predict,
        "Model.save": hs.Model.save,
        "Model.trust": DetectionModel.trust,
        "Model.with_threshold": hs.Model.with_threshold,
    },
    "For scikit-learn": {"hs.CBCCCA": hs.CBCCCA, "CBCCCA.fit": hs.CBCCCA.fit, "CBCCCA.transform": hs.CBCCCA.transform},
    "Errors and warnings": {f"hs.{name}": getattr(hs, name) for name in dir(hs) if name.endswith(("Error", "Warning"))},
}


def sections_of(thing: Any) -> dict[str, str]:
    """The parts of the docstring of `thing`, by heading. The opening has the heading ""."""
    opening, *rest = SECTION.split(inspect.cleandoc(thing.__doc__ or ""))
    bodies = (textwrap.dedent(body).strip() for body in rest[1::2])
    return {"": opening.strip(), **dict(zip(rest[::2], bodies, strict=True))}


def meanings_of(thing: Any) -> dict[str, str]:
    """What the docstring of `thing` says of each parameter."""
    entries = re.findall(r"^(\w+): (.*(?:\n +.*)*)", sections_of(thing).get("Args", ""), re.MULTILINE)
    return {name: " ".join(meaning.split()) for name, meaning in entries}


def parameters_of(thing: Any) -> list[inspect.Parameter]:
    """Those of a function or constructor, or the keys of a typed dict. An exception has none to show."""
    if inspect.isclass(thing) and issubclass(thing, dict):
        return [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in thing.__annotations__]
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return []
    parameters = inspect.signature(thing).parameters.values()
    return [one.replace(annotation=one.empty) for one in parameters if one.name not in ("self", "cls")]


def entry(name: str, thing: Any) -> str:
    """The Markdown for one `thing`, under its `name`."""
    sections = sections_of(thing)
    parts = [f"### `{name}`"]
    if inspect.isfunction(thing) or thing is hs.CBCCCA:
        call = f"{name}{inspect.Signature(parameters_of(thing))}"
        parts.append(f"```python\n{textwrap.fill(call, 100, subsequent_indent='    ', break_on_hyphens=False)}\n```")
    parts.append(sections[""])
    if meanings := meanings_of(thing):
        rows = (f"| `{parameter}` | {meaning} |" for parameter, meaning in meanings.items())
        parts.append("\n".join(["| Parameter | Meaning |", "|---|---|", *rows]))
    parts += [f"**{title}:** {sections[title]}" for title in ("Returns", "Yields", "Raises") if title in sections]
    if "Example" in sections:
        parts.append(f"```python\n{sections['Example'].replace('>>> ', '')}\n```")
    return "\n\n".join(parts)


def page() -> str:
    """The whole reference."""
    parts = [INTRODUCTION]
    for title, things in GROUPS.items():
        parts += [f"## {title}", *(entry(name, thing) for name, thing in things.items())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
