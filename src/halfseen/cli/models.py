"""Commands that make and use a model. Each imports what it needs when it runs, so that --help is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import halfseen as hs
from halfseen.cli import options as o
from halfseen.cli.outputs import Overwrite, put_out, recording_files
from halfseen.cli.printing import print_scores, print_scores_as_json

app = Typer()


@app.command()
def demo(output: o.OutputFolder = Path("halfseen-demo"), overwrite: Overwrite = False) -> None:
    """Run the whole job on videos that are drawn for it."""
    print_scores(hs.run_demo(output, overwrite=overwrite))
    print(f"\nOpen {output / 'report' / 'index.html'}")


@app.command()
@o.with_inputs
def train(
    labels: o.LabelTable,
    output: o.OutputFolder,
    method: Annotated[
        str, Option(help="halfseen, or a paper's: gated-srm, dyfadet-plus, late-fusion, roc-gcn, depth-cca...")
    ] = "halfseen",
    streams: Annotated[
        str | None, Option(help="Some of rgb,pose,sensors,depth. All that are given, if left out.")
    ] = None,
    epochs: o.Epochs = None,
    seed: o.Seed = 0,
    holdout: o.Holdout = 0.2,
    group: o.Group = None,
    subset: o.Subset = None,
    labelled: o.Labelled = None,
    settings: o.Settings = None,
    backbone: o.Backbone = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Start from its weights; see --set freeze=true.")] = None,
    device: o.Device = "auto",
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Learn the labelled actions."""
    from halfseen.formats.model_card import model_files, model_output

    target = model_output(output, "train", overwrite, [labels, model_files(init), recording_files(inputs)])
    choices = {"method": method, "streams": streams, "epochs": epochs, "seed": seed, "holdout": holdout, "group": group}
    inputs |= {**choices, "subset": subset, "labelled": labelled, "backbone": backbone, "init": init, "device": device}
    hs.train(labels, settings=o.parse_settings(settings), **inputs).save(target)
    print(f"Saved {output}")


@app.command()
@o.with_inputs
def predict(
    model: o.ModelFolder,
    output: o.OutputTable = None,
    only: Annotated[Path | None, Option(metavar="TABLE", help="Keep to the recordings that this names.")] = None,
    every: Annotated[bool, Option("--all", help="Give every ranked candidate or class.")] = False,
    threshold: o.Threshold = None,
    render: Annotated[
        Path | None, Option(metavar="PATH", help="Also draw on the footage: an .mp4, or a folder.")
    ] = None,
    device: o.Device = "auto",
    ray: o.Ray = None,
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Find actions in new recordings, or name clips."""
    from halfseen.extraction.inputs import Inputs
    from halfseen.formats.labels import read_names
    from halfseen.formats.labels.writing import label_output
    from halfseen.formats.model_card import model_files

    trained = hs.load(model, device=device)
    given = trained.inputs(Inputs(**inputs))
    inputs |= {"region": None, "zone": given.zones}
    read = [only, model_files(model), *recording_files(inputs)]
    names = read_names(only, given.context).videos if only else [*given.recordings]
    is_clips = trained.card.task == "clips"
    target = label_output(output, "predict", overwrite, read, is_clips=is_clips, recordings=names) if output else None
    if render:
        from halfseen.pages.render import render_output

        render_output(render, sorted(given.video_paths().keys() & names), overwrite, read)
    found = trained.predict(only=only, all=every, threshold=threshold, ray=ray, **inputs)
    put_out(found, target, inputs["videos"], found.attrs)
    if render:
        rows = trained.with_threshold(threshold).accepted_rows(found) if every else found
        drawn = hs.render(rows, output=render, overwrite=overwrite, **inputs)
        print(f"Drew {len(drawn)} video(s) in {render}", file=sys.stderr)


@app.command()
def score(
    truth: o.LabelTable,
    found: Annotated[Path, Argument(help="What `predict` wrote, or another tool's or coder's labels.")],
    videos: Annotated[list[Path] | None, Argument(help="Their videos, to time frames and to check times by.")] = None,
    subset: o.Subset = None,
    found_subset: Annotated[str | None, Option(help="As --subset, for FOUND.")] = None,
    labelled: o.Labelled = None,
    fps: o.Fps = None,
    labels_fps: o.LabelsFps = None,
    encoding: o.Encoding = None,
    classes: o.Classes = None,
    as_json: o.Json = False,
) -> None:
    """Measure found actions against true ones."""
    scores = hs.score(
        truth,
        found,
        videos or None,
        subset=subset,
        found_subset=found_subset,
        labelled=labelled,
        fps=fps,
        labels_fps=labels_fps,
        encoding=encoding,
        classes=classes,
    )
    (print_scores_as_json if as_json else print_scores)(scores)


@app.command()
@o.with_inputs
def trust(
    model: o.ModelFolder,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    overwrite: Overwrite = False,
    **inputs: Any,
) -> None:
    """Draw pose confidence, the gate and attention over one recording."""
    from halfseen.formats.outputs import Output
    from halfseen.inference.detection import DetectionModel
    from halfseen.pages.plots import check_picture_format, save_figure

    check_picture_format(output)
    target = Output.file(output, "trust", overwrite, recording_files(inputs))
    if not isinstance(trained := hs.load(model), DetectionModel):
        raise hs.InputError(f"{model}: trust is drawn over time, and this model names whole clips; give a detector")
    figure = hs.plot_trust(trained.trust(inputs.pop("videos"), **inputs))
    with target.writing() as draft:
        save_figure(figure, draft)
    print(f"Saved {output}")


@app.command()
def watch(
    model: o.ModelFolder,
    source: Annotated[str, Argument(help="A camera's number, an RTSP or HTTP address, or a file.")],
    region: o.Region = None,
    zone: o.Zone = None,
    threshold: o.Threshold = None,
    certificate: Annotated[Path | None, Option(metavar="FILE", help="The camera's own certificate, as PEM.")] = None,
    device: o.Device = "auto",
) -> None:
    """Print a line of JSON for each action, soon after it ends."""
    trained = hs.load(model, device=device)
    for action in hs.watch(trained, source, region=region, zone=zone, threshold=threshold, certificate=certificate):
        print(json.dumps(action), flush=True)


@app.command()
def export(
    model: o.ModelFolder,
    output: Annotated[Path, Option("--output", "-o", help="An .onnx file.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a detector's network for other runtimes."""
    hs.export(model, output, overwrite=overwrite)
    print(f"Saved {output}")
