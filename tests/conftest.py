import os

import pytest
from hypothesis import settings
from scenes import SHARED, table, write_scene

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
    from halfseen.demo.videos import draw_video

    path = tmp_path_factory.mktemp("film") / "worker.mp4"
    return path, *draw_video(path, seed=0, rounds=1)


@pytest.fixture(scope="session")
def film_model(film):
    labels = table(*(("worker.mp4", *action) for action in film[2]))
    return hs.train(labels, film[0], epochs=100, settings={"occluded_copies": 1})


@pytest.fixture(scope="session")
def chromium():
    import browsing

    if not browsing.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with browsing.browser() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A test fails if its page raises an error, or asks for anything that is not on this machine."""
    page, faults = chromium.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda one: one.url.startswith(("file:", "data:", "http://127.0.0.1:")) or faults.append(one.url)
    )
    yield page
    page.close()
    assert not faults
