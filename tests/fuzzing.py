"""Damages good files at random. A reader may refuse the result, but only with our own error."""

import json
import re
import warnings

import numpy as np
import samples

import halfseen as hs
from halfseen.formats.labels import Context, read_labels
from halfseen.formats.poses import read_poses

ODD_VALUES = [None, [], {}, "", "x", -1, 0, 1e308, 10**30, True, [[]], {"a": 1}, float("nan"), "\x00", [None], 0.5]
ODD_BYTES = [
    b"",
    b"\x00",
    b'"',
    b",",
    b"\n",
    b"\r",
    b"-",
    b"9" * 30,
    b"1e999",
    b"nan",
    b"\xff\xfe",
    b"{",
    b"<",
    b":",
    b";",
]


def seeds(folder):
    """Each good file, with the call that reads it."""

    def labels(path):
        read_labels(path, context=Context(fps=10))

    def poses(path):
        read_poses(path, 10, "coco17")

    files = dict.fromkeys(samples.write_labels(folder / "labels"), labels)
    np.save(folder / "numbers.npy", np.repeat([0, 2, 1], 9))
    files[folder / "numbers.npy"] = labels
    for path in [*samples.write_poses(folder / "poses"), samples.write_ntu(folder / "a.skeleton")]:
        files[min(path.iterdir()) if path.is_dir() else path] = poses
    return files


def mutated(content, rng):
    if content[:1] in b"[{" and rng.random() < 0.6:
        return json.dumps(_changed(json.loads(content), rng)).encode()
    for _ in range(rng.integers(1, 4)):
        pieces = re.split(rb"(\W)", content)
        at, other = rng.integers(len(pieces), size=2)
        match rng.integers(5):
            case 0:
                pieces[at] = pieces[other]
            case 1:
                del pieces[at : at + rng.integers(1, 30)]
            case 2:
                pieces[at] = rng.bytes(len(pieces[at]))
            case _:
                pieces[at] = ODD_BYTES[rng.integers(len(ODD_BYTES))]
        content = b"".join(pieces)
    return content


def _changed(node, rng):
    if not isinstance(node, list | dict) or not node or rng.random() < 0.12:
        return ODD_VALUES[rng.integers(len(ODD_VALUES))]
    key = list(node if isinstance(node, dict) else range(len(node)))[rng.integers(len(node))]
    if rng.random() < 0.12:
        del node[key]
    else:
        node[key] = _changed(node[key], rng)
    return node


def survives(path, read, content, seed):
    """Whether the damaged file was read. Any error but ours is raised."""
    path.write_bytes(mutated(content, np.random.default_rng(seed)))
    try:
        with warnings.catch_warnings(action="ignore"):
            read(path)
    except hs.InputError:
        return False
    return True
