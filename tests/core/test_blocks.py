import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import halfseen as hs
from halfseen.core import blocks
from halfseen.formats import arrays


def in_tiny_blocks(monkeypatch):
    for module, name in ((blocks, "BLOCK_BYTES"), (blocks, "IN_MEMORY_BYTES"), (arrays, "IN_MEMORY_BYTES")):
        monkeypatch.setattr(module, name, 3000)


def test_results_do_not_depend_on_blocks(model, scene, tmp_path, monkeypatch):
    def outputs(folder):
        found = model.predict(**scene.inputs, only=scene.test, region="0,0,400,400")
        hs.report(found, **scene.inputs, model=model, output=folder)
        trained = hs.train(scene.train, **scene.inputs, epochs=2, device="cpu")
        return found, {x.name: x.read_bytes() for x in folder.rglob("*.*")}, trained.card

    found, *expected = outputs(tmp_path / "whole")
    in_tiny_blocks(monkeypatch)
    again, *others = outputs(tmp_path / "blocks")
    pd.testing.assert_frame_equal(again, found)
    assert len(found) and others == expected


@pytest.mark.parametrize("order", "CF")
def test_a_large_archive_reads_back_and_shows_damage(tmp_path, monkeypatch, order):
    in_tiny_blocks(monkeypatch)
    values, path = np.asarray(np.random.default_rng(0).random((500, 7), "f"), order=order), tmp_path / "a.npz"
    for write in (np.savez_compressed, lambda path, **named: arrays.write_npz(path, named)):
        write(path, x=values)
        with arrays.opened(path, "numbers") as stored:
            assert (stored["x"].values() == values).all() and (np.load(path)["x"] == values).all()
    path.write_bytes(path.read_bytes()[:9000] + b"damage" + path.read_bytes()[9006:])
    with pytest.raises(hs.InputError), arrays.opened(path, "numbers") as stored:
        stored["x"].values()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_long_array_is_worked_on_in_little_memory():
    code = """
import numpy as np
from halfseen.core.blocks import by_blocks, joined
long = joined(np.full((1000, 1000), n, "f") for n in range(75))
print(by_blocks(lambda x: x[:, 0], by_blocks(np.negative, long))[-1])
print(open("/proc/self/status").read().split("VmHWM:")[1])
"""
    last, peak_kb = subprocess.check_output([sys.executable, "-c", code]).split()[:2]
    assert float(last) == -74 and int(peak_kb) < 150_000  # each of the two arrays has 300,000
