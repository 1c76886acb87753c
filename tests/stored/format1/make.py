"""Made the files beside it. It runs only with the halfseen of commit 16bf674, whose stored files they stand for."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
from halfseen.perceive.identity import TIMELINE

import halfseen as hs
from halfseen.demo.videos import draw_video
from halfseen.formats.poses import write_poses
from halfseen.formats.video import probe, write_video

HERE = Path(__file__).parent
WORK = Path(tempfile.mkdtemp())


def draw(folder, names, first_seed):
    """Videos with their drawn poses, extracted features and a clip of each action. Returns both kinds of label."""
    actions = []
    clips = []
    for seed, name in enumerate(names, first_seed):
        path = folder / "videos" / f"{name}.mp4"
        poses, drawn = draw_video(path, seed)
        write_poses(poses, folder / "poses" / f"{name}.npz")
        video = probe(path)
        pictures = [picture.copy() for picture in video.pictures(TIMELINE, video.steps(TIMELINE))]
        for number, (start_s, end_s, label) in enumerate(drawn):
            part = pictures[TIMELINE.count(start_s) : TIMELINE.count(end_s)]
            write_video(folder / "clips" / f"{name}_{number}.mp4", part, 8)
            actions.append((name, start_s, end_s, label))
            clips.append((f"{name}_{number}", label))
    hs.extract(folder / "videos", WORK / "extracted")
    for name in names:
        (folder / "features").mkdir(exist_ok=True)
        for path in (WORK / "extracted" / "features").glob(f"{name}.*"):
            shutil.copy(path, folder / "features")
    return pd.DataFrame(actions, columns=["video", "start", "end", "label"]), pd.DataFrame(
        clips, columns=["video", "label"]
    )


def inputs(folder):
    return {
        "video": {"videos": folder / "videos"},
        "poses": {"pose": folder / "poses"},
        "features": {"features": folder / "features", "features_rate": 7.5},
        "clips": {"videos": folder / "clips"},
    }


actions, clips = draw(WORK, ["a", "b", "c", "d"], 0)
draw(HERE / "inputs", ["new"], 4)
for kind, given in inputs(WORK).items():
    options = {"epochs": 100} if kind == "clips" else {"epochs": 300, "settings": {"occluded_copies": 1}}
    hs.train(clips if kind == "clips" else actions, **given, **options).save(HERE / kind)
    found = hs.load(HERE / kind).predict(**inputs(HERE / "inputs")[kind])
    found.to_csv(HERE / f"{kind}.csv", index=False)
