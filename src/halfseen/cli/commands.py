"""One function a command. Each imports what it needs when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import halfseen as hs
from halfseen.cli import options as o
from halfseen.cli.printing import print_fields, print_json, print_scores

app = Typer(
    help=hs.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.command()
def demo(output: o.OutputFolder = Path("halfseen-demo")) -> None:
    """Run the whole job on films that are drawn for it."""
    print_scores(hs.run_demo(output))
    print(f"\nLook at {output / 'timeline.png'}, {output / 'found.csv'} and the films in {output / 'videos'}.")


@app.command()
def train(
    labels: o.LabelTable,
    output: o.OutputFolder,
    videos: o.Videos = None,
    pose: o.Pose = None,
    features: o.Features = None,
    features_rate: o.FeaturesRate = None,
    region: o.Region = None,
    method: Annotated[
        str, Option(help="halfseen, or a paper's: gated-srm, dyfadet-plus, actionformer...")
    ] = "halfseen",
    streams: Annotated[str | None, Option(help="rgb, pose or rgb,pose. All that are given, if left out.")] = None,
    epochs: o.Epochs = None,
    seed: o.Seed = 0,
    holdout: o.Holdout = 0.2,
    group: o.Group = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A method's setting.")] = None,
    init: Annotated[Path | None, Option(metavar="MODEL", help="Start from its weights; see --set freeze=true.")] = None,
    device: o.Device = "auto",
) -> None:
    """Learn the labelled actions."""
    from halfseen.formats.model_card import check_replaceable

    check_replaceable(output)
    model = hs.train(
        labels,
        videos or None,
        pose=pose,
        features=features,
        features_rate=features_rate,
        region=region,
        method=method,
        streams=streams,
        epochs=epochs,
        seed=seed,
        holdout=holdout,
        group=group,
        settings=o.parse_settings(settings),
        init=init,
        device=device,
    )
    model.save(output)
    print(f"Saved {output}")


@app.command()
def predict(
    model: o.ModelFolder,
    videos: o.Videos = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A CSV file; standard output if left out.")] = None,
    pose: o.Pose = None,
    features: o.Features = None,
    features_rate: o.FeaturesRate = None,
    region: o.Region = None,
    only: Annotated[Path | None, Option(metavar="TABLE", help="Keep to the recordings that this names.")] = None,
    every: Annotated[bool, Option("--all", help="Give every ranked candidate, as mAP needs.")] = False,
    device: o.Device = "auto",
) -> None:
    """Find actions in new recordings."""
    from halfseen.formats import results, spreadsheet

    if output:
        results.check_replaceable(output)
    found = hs.load(model, device=device).predict(
        videos or None, pose=pose, features=features, features_rate=features_rate, only=only, all=every, region=region
    )
    if output:
        spreadsheet.write(found, output)
        print(f"Saved {len(found)} {'candidates' if every else 'actions'} in {output}")
    else:
        print(spreadsheet.text(found), end="")


@app.command()
def score(
    truth: o.LabelTable,
    found: Annotated[Path, Argument(help="What `predict` wrote, or another tool's CSV or ActivityNet JSON.")],
    subset: Annotated[str | None, Option(help="The split of TRUTH to score against.")] = None,
    as_json: o.Json = False,
) -> None:
    """Measure found actions against true ones."""
    (print_json if as_json else print_scores)(hs.score(truth, found, subset=subset))


@app.command()
def extract(
    videos: Annotated[list[Path], Argument(help="Videos, or folders of them.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Also write poses/ and features/ here.")] = None,
    region: o.Region = None,
) -> None:
    """Make poses and features (7.5 steps a second), and keep them in the cache."""
    print(hs.extract(videos, output, region=region).to_string(index=False))


@app.command()
def info(path: Path, as_json: o.Json = False) -> None:
    """Say what a model, video, label, pose or feature file holds."""
    (print_json if as_json else print_fields)(hs.info(path))


@app.command()
def trust(
    model: o.ModelFolder,
    output: Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")],
    video: Annotated[Path | None, Argument(show_default=False)] = None,
    pose: o.Pose = None,
    features: o.Features = None,
    features_rate: o.FeaturesRate = None,
    region: o.Region = None,
) -> None:
    """Draw pose confidence, the gate and attention over one recording."""
    from halfseen.report.plots import save_figure

    shown = hs.load(model).trust(video, pose=pose, features=features, features_rate=features_rate, region=region)
    save_figure(hs.plot_trust(shown), output)
    print(f"Saved {output}")


@app.command()
def stress(
    model: o.ModelFolder,
    labels: o.LabelTable,
    output: o.OutputFolder,
    videos: o.Videos = None,
    pose: o.Pose = None,
    features: o.Features = None,
    features_rate: o.FeaturesRate = None,
    region: o.Region = None,
    kinds: Annotated[
        str | None, Option(help="Some of box,box-and-dropout,random-joints,limbs,pose-lost,rgb-lost.")
    ] = None,
    seed: o.Seed = 0,
) -> None:
    """Measure accuracy as more and more is hidden."""
    from halfseen.report.tables import stress_page

    table = hs.stress(
        model,
        labels,
        videos or None,
        pose=pose,
        features=features,
        features_rate=features_rate,
        region=region,
        kinds=kinds,
        seed=seed,
        output=output,
    )
    print(stress_page(table))


@app.command()
def compare(
    train: o.LabelTable,
    test: o.LabelTable,
    output: o.OutputFolder,
    videos: o.Videos = None,
    pose: o.Pose = None,
    features: o.Features = None,
    features_rate: o.FeaturesRate = None,
    region: o.Region = None,
    methods: Annotated[
        str, Option(help="The first is the reference. dyfadet:pose is a method on one stream.")
    ] = "halfseen,actionformer,gated-srm",
    seeds: Annotated[int, Option(help="How many times to train each.")] = 1,
    epochs: o.Epochs = None,
    holdout: o.Holdout = 0.2,
    group: o.Group = None,
    also: Annotated[list[Path] | None, Option(metavar="DIR", help="The test recordings in another condition.")] = None,
    device: o.Device = "auto",
) -> None:
    """Train several methods on the same inputs, and compare accuracy and cost."""
    from halfseen.report.tables import comparison_page

    table = hs.compare(
        train,
        test,
        videos or None,
        output=output,
        pose=pose,
        features=features,
        features_rate=features_rate,
        region=region,
        methods=methods,
        seeds=seeds,
        epochs=epochs,
        holdout=holdout,
        group=group,
        also=also or (),
        device=device,
    )
    print(comparison_page(table), end="")
