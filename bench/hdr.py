"""What HDR footage costs a model that was trained on ordinary video: python bench/hdr.py MODEL [occluded]

The station's test videos are converted with FFmpeg's own tool, with white at 203 nits as ITU-R BT.2408 has it.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import STATION, show, test_videos

import halfseen as hs
from halfseen.formats.poses import read_poses

FROM_SDR = "format=gbrpf32le,setparams=color_primaries=bt709:color_trc=bt709:range=pc,zscale=t=linear"
FILTERS = {
    "SDR, encoded again": "format=yuv420p10le",
    "HLG": f"{FROM_SDR},zscale=t=arib-std-b67:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le",
    "PQ": f"{FROM_SDR},zscale=t=smpte2084:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le",
}


def converted(videos, filters, folder) -> list[Path]:
    folder.mkdir()
    for video in videos:
        encoding = "-c:v", "libx264", "-preset", "ultrafast", "-crf", "16"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", video, "-vf", filters, *encoding, folder / video.name], check=True
        )
    return sorted(folder.iterdir())


def extracted(videos, folder):
    """The first person's joints and confidence, and the features, of all videos end to end."""
    hs.extract(videos, output=folder)
    poses = [read_poses(folder / "poses" / f"{video.stem}.npz") for video in videos]
    features = np.concatenate([np.load(folder / "features" / f"{video.stem}.npy") for video in videos], dtype=float)
    keypoints = np.concatenate([one.keypoints[:, 0] for one in poses])
    return keypoints, np.concatenate([one.confidence[:, 0] for one in poses]), features


def main(model_folder, kind="videos") -> None:
    model = hs.load(model_folder)
    originals = sorted(STATION / kind / video.name for video in test_videos())
    truth = STATION / "test.csv"
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        keypoints, confidence, features = extracted(originals, Path(scratch, "original"))
        for name, filters in {"Original": None, **FILTERS}.items():
            videos = converted(originals, filters, Path(scratch, name)) if filters else originals
            own_keypoints, own_confidence, own_features = extracted(videos, Path(scratch, f"{name} extracted"))
            both = (confidence > 0.5) & (own_confidence > 0.5)
            scores = hs.score(truth, model.predict(videos))
            moved = np.linalg.norm(own_features - features, axis=1) / np.linalg.norm(features, axis=1)
            rows.append(
                {
                    "Video": name,
                    "Joints moved, px": f"{np.linalg.norm(own_keypoints - keypoints, axis=-1)[both].mean():.2f}",
                    "Features moved, %": f"{100 * moved.mean():.1f}",
                    "Event F1": f"{100 * scores['event_f1']:.1f}",
                }
            )
    show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
