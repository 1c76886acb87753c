import os

import pytest
from hypothesis import settings
from scenes import SHARED, write_scene

import halfseen as hs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["HALFSEEN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip("the real recordings are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="session")
def model(scene):
    return hs.train(scene.train, **scene.inputs, epochs=350)


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """A drawn film, with the drawing's own poses and actions."""
    from halfseen.demo.films import draw_film

    path = tmp_path_factory.mktemp("film") / "worker.mp4"
    return path, *draw_film(path, seed=0, rounds=1)
