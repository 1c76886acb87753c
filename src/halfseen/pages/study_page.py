"""A study's folder: its tables as a page, as Markdown and as CSV, with its pictures."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd
from matplotlib.figure import Figure

from halfseen.core.atomic import write_text
from halfseen.formats import spreadsheet
from halfseen.formats.discovery import Place
from halfseen.formats.outputs import Output
from halfseen.pages.plots import save_figure
from halfseen.pages.tables import sections
from halfseen.pages.templates import render


def study_output(folder: Place, name: str, overwrite: bool, inputs: Iterable[object]) -> Output:
    """The `folder` for the study called `name`, as `Output.folder` takes it."""
    return Output.folder(folder, name, overwrite, inputs, names=["index.html", f"{name}.md", f"{name}.csv"])


def write_study(
    output: Output,
    tables: Mapping[str, pd.DataFrame],
    numbers: Mapping[str, pd.DataFrame] | None = None,
    figures: Mapping[str, Figure] | None = None,
) -> None:
    """`numbers` are the CSV files by stem. Without them, each of the `tables` is one."""
    numbers = numbers or {re.sub(r"\W+", "-", title.lower()): table for title, table in tables.items()}
    page = render("study.html", title=output.command, tables=tables, files=numbers, figures=figures or {})
    with output.writing() as folder:
        for stem, table in numbers.items():
            spreadsheet.write(table.round(4) if table.columns.is_unique else table, folder / f"{stem}.csv")
        for stem, figure in (figures or {}).items():
            save_figure(figure, folder / f"{stem}.png")
        write_text(folder / f"{output.command}.md", sections(tables))
        write_text(folder / "index.html", page)
