"""Top-1 of depth-cca, trained on people alone, when the test clips have a room in view: python bench/depth_rooms.py"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, ROOT, show

import halfseen as hs
from halfseen.formats.depth import read_depth

sys.path.append(str(ROOT / "tests"))
from rooms import ROOMS, in_room

MSR = DATA / "msr"


def main(rooms) -> None:
    model = hs.train(MSR / "train.csv", depth=MSR / "depth", method="depth-cca")
    test = pd.read_csv(MSR / "test.csv")

    def row(room, folder):
        found = model.predict(depth=folder, only=test)
        return {"Room": room, "Top-1": f"{100 * hs.score(test, found)['top1']:.1f}"}

    rows = [row("none", MSR / "depth")]
    for room in rooms:
        rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as folder:
            for name in test.video:
                clip = in_room(read_depth(MSR / "depth" / f"{name}.mat"), rng, **ROOMS[room])
                np.save(Path(folder, f"{name}.npy"), clip)
            rows.append(row(room, folder))
    show(rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ROOMS)
