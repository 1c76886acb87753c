import numpy as np
import pytest
from rooms import ROOMS, in_room

from halfseen.formats.depth import read_depth


def pointing():
    """In millimetres. The body stands quite still, while one arm rises and reaches for the camera."""
    depth = np.zeros((20, 120, 160), np.uint16)
    depth[:, 20:110, 68:92] = 2500
    for step, frame in enumerate(depth):
        frame[60 - 2 * step : 68 - 2 * step, 92:115] = 2500 - np.linspace(0, 35 * step, 23)
    return depth


@pytest.mark.parametrize("metres", [False, True])
@pytest.mark.parametrize("room", ROOMS)
def test_the_room_goes_and_the_person_stays(tmp_path, room, metres):
    person = pointing() > 0
    scene = in_room(pointing(), np.random.default_rng(0), **ROOMS[room])
    np.save(tmp_path / "a.npy", scene / 1000 if metres else scene)
    kept = read_depth(tmp_path / "a.npy") > 0
    assert kept[person].mean() > 0.93 and person[kept].mean() > 0.99


@pytest.mark.parametrize("columns", [slice(None), slice(60, 120)])
def test_a_person_alone_is_left_as_they_are_even_close_up(tmp_path, columns):
    np.save(tmp_path / "a.npy", depth := pointing()[:, :, columns])
    assert np.array_equal(read_depth(tmp_path / "a.npy"), depth)


def test_an_empty_room_holds_nobody(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(3000, 10, (5, 120, 160)))
    assert not read_depth(tmp_path / "a.npy").any()
