"""Commands about files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import halfseen as hs
from halfseen.cli import options as o
from halfseen.cli.outputs import Overwrite, put_out
from halfseen.cli.printing import print_fields, print_json

app = Typer()


@app.command()
def extract(
    videos: Annotated[list[Path], Argument(help="Videos, or folders of them.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Also write poses/ and features/ here.")] = None,
    region: o.Region = None,
    zone: o.Zone = None,
    backbone: o.Backbone = None,
    fps: o.Fps = None,
    device: o.Device = "auto",
    ray: o.Ray = None,
    overwrite: Overwrite = False,
) -> None:
    """Make poses and features (7.5 steps a second), and keep them in the cache."""
    seen = hs.extract(
        videos,
        output,
        region=region,
        zone=zone,
        backbone=backbone,
        fps=fps,
        device=device,
        ray=ray,
        overwrite=overwrite,
    )
    print(seen.to_string(index=False))


@app.command()
def convert(
    source: Annotated[Path, Argument(help="Labels or poses, in any format that halfseen reads.")],
    videos: Annotated[list[Path] | None, Argument(help="The labels' videos, to time frames and to link to.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Its extension picks the format; .npz for poses.")
    ] = None,
    fps: o.Fps = None,
    layout: o.Layout = None,
    subset: o.Subset = None,
    labels_fps: o.LabelsFps = None,
    encoding: o.Encoding = None,
    classes: o.Classes = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn labels or poses into another format."""
    rows = hs.convert(
        source,
        output,
        videos or None,
        fps=fps,
        layout=layout,
        subset=subset,
        labels_fps=labels_fps,
        encoding=encoding,
        classes=classes,
        overwrite=overwrite,
    )
    if output:
        print(f"Saved {output}" if rows is None else f"Saved {len(rows)} rows in {output}")
    else:
        put_out(rows, None)


@app.command()
def info(
    path: Path,
    fps: o.Fps = None,
    layout: o.Layout = None,
    labels_fps: o.LabelsFps = None,
    encoding: o.Encoding = None,
    classes: o.Classes = None,
    as_json: o.Json = False,
) -> None:
    """Say what a model, video, label, pose, feature or depth file holds."""
    facts = hs.info(path, fps=fps, layout=layout, labels_fps=labels_fps, encoding=encoding, classes=classes)
    (print_json if as_json else print_fields)(facts)


@app.command()
def cache(clear: Annotated[bool, Option("--clear", help="Delete all of it.")] = False) -> None:
    """Say where the cache of extracted poses and features is, and how large."""
    print_fields(hs.tidy_cache(clear))
