"""SLEAP: its analysis HDF5 export and, with the `sleap` extra, its own .slp."""

from pathlib import Path

import numpy as np

from halfseen.core import limits
from halfseen.core.errors import InputError
from halfseen.core.skeleton import skeleton_of
from halfseen.formats.poses.raw import RawPoses, Sighting, check_size
from halfseen.formats.reading import reading

WANTED = "poses from SLEAP; export them again"


def read_analysis(path: Path) -> RawPoses:
    import h5py

    with reading(path, WANTED, AttributeError, RuntimeError), h5py.File(path) as file:
        if "tracks" not in file:
            raise InputError(
                "not SLEAP's analysis file. DeepLabCut's .h5 holds pickles, which we never load; give its CSV"
            )
        tracks, _, joints, frames = file["tracks"].shape
        check_size(frames, min(tracks, limits.PEOPLE.most), joints * (1 + tracks // limits.PEOPLE.most))
        points = file["tracks"][:].T.transpose(0, 3, 1, 2)
        scores = file["point_scores"][:].transpose(2, 0, 1) if "point_scores" in file else np.ones(points.shape[:3])
        named = skeleton_of(file["node_names"].asstr(encoding="utf-8")[:].tolist())
    scores = np.nan_to_num(scores, nan=1)  # a point placed by a person has no score
    present = zip(*np.nonzero(np.isfinite(points).any((2, 3))), strict=True)
    return RawPoses.of_sightings([Sighting(f, points[f, t], scores[f, t], t) for f, t in present], named, frames)


def read_project(path: Path) -> RawPoses:
    try:
        import sleap_io
    except ImportError as error:
        raise InputError("a .slp needs `pip install halfseen[sleap]`; or export SLEAP's analysis HDF5") from error
    with reading(path, WANTED, Exception):
        project = sleap_io.load_slp(str(path), open_videos=False)
        if len({frame.video for frame in project}) > 1:
            raise InputError("it holds the poses of several videos; export an analysis HDF5 for each")
        sightings = []
        for frame in project:
            for one in [*frame.user_instances, *frame.unused_predictions]:
                predicted = isinstance(one, sleap_io.PredictedInstance)
                scores = one.numpy(scores=True)[:, 2] if predicted else np.ones(len(one))
                sightings.append(Sighting(frame.frame_idx, one.numpy(), scores, one.track and id(one.track)))
        return RawPoses.of_sightings(sightings, skeleton_of(project.skeleton.node_names))
