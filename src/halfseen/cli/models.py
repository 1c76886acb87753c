"""Commands that make and use a model. Each imports what it needs when it runs, so that --help is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import halfseen as hs
from halfseen.cli import options as o
from halfseen.cli.outputs import check_output, put_out
from halfseen.cli.printing import print_json, print_scores

app = Typer()


@app.command()
def demo(output: o.OutputFolder = Path("halfseen-demo")) -> None:
    """Run the whole job on films that are drawn for it."""
    print_scores(hs.run_demo(output))
    print(f"\nOpen {output / 'report' / 'index.html'}")


@app.command()
@o.with_inputs
def train(
    labels: o.LabelTable,
    output: o.OutputFolder,
    method: Annotated[
        str, Option(help="halfseen, or a paper's: gated-srm, dyfadet-plus, late-fusion, roc-gcn, depth-cca...")
    ] = "halfseen",
    streams: Annotated[str | None, Option(help="Some of rgb,pose,depth. All that are given, if left out.")] = None,
    epochs: o.Epochs = None,
    seed: o.Seed = 0,
    holdout: o.Holdout = 0.2,
    group: o.Group = None,
    subset: o.Subset = None,
    settings: o.Settings = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Start from its weights; see --set freeze=true.")] = None,
    device: o.Device = "auto",
    **inputs: Any,
) -> None:
    """Learn the labelled actions."""
    from halfseen.formats.model_card import check_replaceable

    check_replaceable(output)
    choices = {"method": method, "streams": streams, "epochs": epochs, "seed": seed, "holdout": holdout, "group": group}
    inputs |= {**choices, "subset": subset, "init": init, "device": device}
    hs.train(labels, settings=o.parse_settings(settings), **inputs).save(output)
    print(f"Saved {output}")


@app.command()
@o.with_inputs
def predict(
    model: o.ModelFolder,
    output: o.OutputTable = None,
    only: Annotated[Path | None, Option(metavar="TABLE", help="Keep to the recordings that this names.")] = None,
    every: Annotated[bool, Option("--all", help="Give every ranked candidate or class.")] = False,
    render: Annotated[
        Path | None, Option(metavar="PATH", help="Also draw on the footage: an .mp4, or a folder.")
    ] = None,
    device: o.Device = "auto",
    ray: o.Ray = None,
    **inputs: Any,
) -> None:
    """Find actions in new recordings, or name clips."""
    trained = hs.load(model, device=device)
    check_output(output, trained.card.task == "clips", only)
    put_out(found := trained.predict(only=only, all=every, ray=ray, **inputs), output, inputs["videos"])
    if render:
        inputs["region"] = inputs["region"] or trained.card.region
        drawn = hs.render(trained.accepted_rows(found) if every else found, output=render, **inputs)
        print(f"Drew {len(drawn)} video(s) in {render}", file=sys.stderr)


@app.command()
def score(
    truth: o.LabelTable,
    found: Annotated[Path, Argument(help="What `predict` wrote, or another tool's or coder's labels.")],
    subset: o.Subset = None,
    fps: o.Fps = None,
    as_json: o.Json = False,
) -> None:
    """Measure found actions against true ones."""
    (print_json if as_json else print_scores)(hs.score(truth, found, subset=subset, fps=fps))


@app.command()
@o.with_inputs
def trust(
    model: o.ModelFolder,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    **inputs: Any,
) -> None:
    """Draw pose confidence, the gate and attention over one recording."""
    from halfseen.learn.detection.model import DetectionModel
    from halfseen.reports.plots import save_figure

    if not isinstance(trained := hs.load(model), DetectionModel):
        raise hs.InputError(f"{model}: trust is drawn over time, and this model names whole clips; give a detector")
    save_figure(hs.plot_trust(trained.trust(inputs.pop("videos"), **inputs)), output)
    print(f"Saved {output}")


@app.command()
def watch(
    model: o.ModelFolder,
    source: Annotated[str, Argument(help="A camera's number, an RTSP or HTTP address, or a file.")],
    region: o.Region = None,
    device: o.Device = "auto",
) -> None:
    """Print a line of JSON for each action, soon after it ends."""
    for action in hs.watch(hs.load(model, device=device), source, region=region):
        print(json.dumps(action), flush=True)


@app.command()
def export(model: o.ModelFolder, output: Annotated[Path, Option("--output", "-o", help="An .onnx file.")]) -> None:
    """Write a detector's network for other runtimes."""
    hs.export(model, output)
    print(f"Saved {output}")
