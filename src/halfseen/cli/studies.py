"""Commands that measure methods."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import halfseen as hs
from halfseen.cli import options as o
from halfseen.cli.outputs import Overwrite, put_out

app = Typer()


@app.command()
@o.with_inputs
def stress(
    model: o.ModelFolder,
    labels: o.LabelTable,
    output: o.OutputFolder,
    kinds: Annotated[
        str | None, Option(help="Some of box,box-and-dropout,random-joints,limbs,pose-lost,rgb-lost,depth-lost.")
    ] = None,
    seed: o.Seed = 0,
    subset: o.Subset = None,
    labelled: o.Labelled = None,
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Measure accuracy as more and more is hidden."""
    inputs |= {"kinds": kinds, "seed": seed, "subset": subset, "labelled": labelled}
    hs.stress(model, labels, output=output, overwrite=overwrite, **inputs)
    _print_study(output / "stress.md")


@app.command()
@o.with_inputs
def compare(
    train: o.LabelTable,
    test: o.LabelTable,
    output: o.OutputFolder,
    methods: Annotated[
        str | None, Option(help="The first is the reference. Streams and settings follow colons: dyfadet:pose.")
    ] = None,
    seeds: o.Seeds = 1,
    epochs: o.Epochs = None,
    holdout: o.Holdout = 0.2,
    group: o.Group = None,
    labelled: o.Labelled = None,
    also: Annotated[list[Path] | None, Option(metavar="DIR", help="The test recordings in another condition.")] = None,
    device: o.Device = "auto",
    ray: o.Ray = None,
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Train several methods on the same inputs, and compare accuracy and cost."""
    inputs |= {"methods": methods, "seeds": seeds, "epochs": epochs, "holdout": holdout, "group": group}
    inputs |= {"labelled": labelled, "also": also or ()}
    hs.compare(train, test, output=output, device=device, ray=ray, overwrite=overwrite, **inputs)
    _print_study(output / "compare.md")


@app.command()
@o.with_inputs
def study(
    paper: Annotated[str, Argument(help="late-fusion, roc-gcn or depth-cca.")],
    train: o.LabelTable,
    test: o.LabelTable,
    output: o.OutputFolder,
    seeds: o.Seeds = 1,
    epochs: o.Epochs = None,
    group: o.Group = None,
    labelled: o.Labelled = None,
    settings: o.Settings = None,
    device: o.Device = "auto",
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Rerun a clip paper's ablation and occlusion tables."""
    inputs |= {"seeds": seeds, "epochs": epochs, "group": group, "device": device, "overwrite": overwrite}
    hs.study(paper, train, test, output=output, labelled=labelled, settings=o.parse_settings(settings), **inputs)
    _print_study(output / f"{paper}.md")


@app.command()
def fuse(
    first: Annotated[Path, Argument(help="An expert's video,label,score for every clip and class.")],
    second: Annotated[Path, Argument(help="Another's.")],
    output: o.OutputTable = None,
    rule: Annotated[str, Option(help="mean, log-mean, linear or log-linear.")] = "log-mean",
    labels: Annotated[
        Path | None, Option(metavar="TABLE", help="Held-out clips on which to fit a linear rule.")
    ] = None,
    truth: Annotated[Path | None, Option(metavar="TABLE", help="Test clips, for --study.")] = None,
    study: Annotated[Path | None, Option(metavar="DIR", help="Write the paper's tables here.")] = None,
    every: Annotated[bool, Option("--all", help="Give every class.")] = False,
    encoding: o.Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Join two experts' class probabilities."""
    from halfseen.formats.labels.writing import label_output

    read = [first, second, labels, truth]
    target = label_output(output, "fuse", overwrite, read, is_clips=True) if output else None
    fused = hs.fuse(
        first,
        second,
        rule=rule,
        labels=labels,
        truth=truth,
        study=study,
        all=every,
        encoding=encoding,
        overwrite=overwrite,
    )
    put_out(fused, target)


def _print_study(path: Path) -> None:
    from halfseen.formats.outputs import expanded

    print(expanded(path).read_text("utf-8"), f"The same as a page: {path.with_name('index.html')}", sep="\n")
