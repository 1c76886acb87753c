"""Commands that end in something to look at."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import halfseen as hs
from halfseen.cli import options as o
from halfseen.cli.outputs import Overwrite

app = Typer()


@app.command()
@o.with_inputs
def review(
    labels: Annotated[Path, Option(metavar="FILE", help="The .csv, .tsv or .xlsx to edit. It is made if it is new.")],
    model: Annotated[Path | None, Option(metavar="DIR", help="Start from this model's suggestions.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where retraining saves; FILE-model if left out.")
    ] = None,
    epochs: o.Epochs = None,
    labelled: o.Labelled = None,
    port: Annotated[int, Option(help="Any free one, if left out.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Label videos, or correct a model's results, in the browser."""
    inputs |= {"epochs": epochs, "port": port, "browser": browser, "overwrite": overwrite}
    hs.review(labels=labels, model=model, output=output, labelled=labelled, **inputs)


@app.command()
@o.with_inputs
def report(
    found: Annotated[Path, Argument(help="What `predict` wrote, or any labels.")],
    output: o.OutputFolder,
    model: Annotated[Path | None, Option(metavar="DIR", help="Also show which stream this model trusted.")] = None,
    truth: Annotated[Path | None, Option(metavar="TABLE", help="Also list the mistakes against these labels.")] = None,
    labelled: o.Labelled = None,
    private: Annotated[bool, Option("--private", help="Show skeletons only, and copy no footage.")] = False,
    cycle_start: Annotated[str | None, Option(metavar="ACTION", help="The step that starts a cycle.")] = None,
    join: Annotated[bool, Option("--join", help="Take all recordings as one shift, in order of name.")] = False,
    start: Annotated[str | None, Option(metavar="2026-03-02T06:00", help="When that one shift began.")] = None,
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Write a page that opens offline: footage, timeline and time study, or a gallery of clips."""
    inputs |= {"private": private, "cycle_start": cycle_start, "join": join, "start": start, "overwrite": overwrite}
    print(f"Open {hs.report(found, output=output, model=model, truth=truth, labelled=labelled, **inputs)}")
