"""`demo`: draw videos, train on most of them, and find the actions in the rest."""

from pathlib import Path
from typing import Any

import pandas as pd

from halfseen.demo.videos import draw_video
from halfseen.extraction.export import extract
from halfseen.formats import spreadsheet
from halfseen.formats.discovery import Place
from halfseen.formats.outputs import Output
from halfseen.formats.poses import write_poses
from halfseen.pages.build import report
from halfseen.pages.plots import plot_timeline, save_figure
from halfseen.progress import progress, say
from halfseen.scoring.score import score
from halfseen.training.train import train

NAMES = [*(f"shift_{number}" for number in range(1, 5)), "new_1", "new_2"]
EPOCHS = 300  # fewer than the default, to keep the wait short
SEEN_ENOUGH = 0.7


def run_demo(output: Place = "halfseen-demo", *, overwrite: bool = False) -> dict[str, Any]:
    """Run the whole job on videos that are drawn for it.

    Args:
        output: The folder for the videos, their labels, a model, found.csv, timeline.png and report/.
        overwrite: Replace files in `output` that `demo` did not write, or that were changed since.

    Returns:
        The scores on the test videos, as `score` gives them.
    """
    with Output.folder(output, "demo", overwrite).writing() as folder:
        return _run_in(folder)


def _run_in(folder: Path) -> dict[str, Any]:
    videos = folder / "videos"
    drawn = {}
    rows = []
    with progress("Drawing videos", len(NAMES)) as advance:
        for seed, name in enumerate(NAMES):
            drawn[name], actions = draw_video(videos / f"{name}.mp4", seed)
            rows += [(name, *action) for action in actions]
            advance(1)
    labels = pd.DataFrame(rows, columns=["video", "start", "end", "label"])
    is_new = labels.video.str.startswith("new")
    spreadsheet.write(labels[~is_new], folder / "train.csv")
    spreadsheet.write(labels[is_new], folder / "test.csv")

    pose = None
    seen = extract(videos).somebody_found.mean()
    say(f"The pose model finds the drawn worker in {seen:.0%} of steps.")
    if seen < SEEN_ENOUGH:
        say("That is too few, so the poses are taken from the drawing instead.")
        pose = folder / "poses"
        for name, poses in drawn.items():
            write_poses(poses, pose / f"{name}.npz")
    model = train(labels[~is_new], videos, pose=pose, epochs=EPOCHS, settings={"occluded_copies": 2})
    model.save(folder / "model")
    found = model.predict(videos, pose=pose, only=labels[is_new])
    spreadsheet.write(found, folder / "found.csv")
    save_figure(plot_timeline(found, labels[is_new]), folder / "timeline.png")
    report(found, videos, pose=pose, output=folder / "report", model=model, truth=labels[is_new])
    return score(labels[is_new], found)
