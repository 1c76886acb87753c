"""Named streams: a new one is a class and a line, and each has its own place in the cache."""

import cv2
import numpy as np
import pytest
from scenes import table

import halfseen as hs
from halfseen.core.streams import StreamSpec
from halfseen.extraction import streams
from halfseen.extraction.streams.base import Extractor
from halfseen.extraction.tracker import Tracker
from halfseen.formats.video import write_video


class Colour(Extractor):
    spec = StreamSpec("rgb", "signal", (3,), 7.5, "mean-colour/1")

    def __call__(self, close_up):
        return close_up.now(8).mean((0, 1))


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    """Nobody, but something that slides to and fro in one corner."""
    room = cv2.resize(np.random.default_rng(0).integers(120, 180, (6, 8, 3), np.uint8), (240, 180))
    rows = [("tool", 1 + 2 * n, 2 + 2 * n, "back" if n % 2 else "forth") for n in range(8)]
    places = np.interp(np.arange(255) / 15, np.ravel([row[1:3] for row in rows]), [10, 60, 60, 10] * 4)
    path = tmp_path_factory.mktemp("tool") / "tool.mp4"
    write_video(path, (cv2.circle(room.copy(), (round(x), 30), 9, (20, 20, 20), -1) for x in places), 15)
    return path, table(*rows)


def test_a_new_stream_is_learned_from_and_redoes_no_other(film, film_model, tmp_path, monkeypatch):
    monkeypatch.setitem(streams.EXTRACTORS, "colour", Colour)
    for done in (Tracker, streams.Appearance, streams.Motion):
        monkeypatch.setattr(done, "__call__", lambda *_: pytest.fail("it was in the cache"))
    labels = table(*(("worker", *action) for action in film[2]))
    hs.train(labels, film[0], epochs=2, settings={"occluded_copies": 0}).save(tmp_path)
    model = hs.load(tmp_path)
    assert list(model.network.experts) == ["appearance", "motion", "colour", "pose"]
    assert model.network.standardiser("colour").mean.min() > 50
    assert len(model.predict(film[0], all=True))


def test_without_people_it_frames_what_moves_and_stops_tracking(tool, tmp_path, monkeypatch):
    path, labels = tool
    model = hs.train(labels, path, epochs=80, settings={"occluded_copies": 0})
    left, top, right, bottom = model.card.focus
    assert model.card.streams == ["rgb"]
    assert left == top == 0 and 70 / 240 < right < 0.6 and 40 / 180 < bottom < 0.6
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path))
    monkeypatch.setattr(Tracker, "__call__", lambda *_: pytest.fail("it looked for people"))
    found = model.predict(path)
    assert hs.score(labels, found)["event_f1"] > 0.9
    assert (found.visible == 1).all() and found.person.isna().all()


def test_a_model_remembers_its_backbone(tool, tmp_path):
    from transformers import ViTConfig, ViTImageProcessor, ViTModel

    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    ViTModel(ViTConfig(image_size=32, patch_size=8, **size)).save_pretrained(tmp_path / "vit")
    ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path / "vit")
    path, labels = tool
    backbone = str(tmp_path / "vit")
    hs.train(labels, path, backbone=backbone, epochs=2, settings={"occluded_copies": 0}).save(tmp_path / "model")
    model = hs.load(tmp_path / "model")
    assert model.card.inputs["appearance"].shape == (1, 16)
    assert len(model.predict(path, all=True))
    hs.extract(path, tmp_path / "out", backbone=backbone)
    assert hs.info(tmp_path / "out/features/tool.npy")["channels"] == 16 + 216
    hs.extract(path, tmp_path / "usual")
    with pytest.raises(hs.InputError, match="600 feature channels from dinov2"):
        model.predict(features=tmp_path / "usual/features", features_rate=7.5)


def test_a_cache_that_cannot_be_written_stops_nothing(film, film_model, tmp_path, monkeypatch):
    expected = film_model.predict(film[0])
    (tmp_path / "file").touch()
    monkeypatch.setenv("HALFSEEN_CACHE", str(tmp_path / "file" / "cache"))  # unlike a mode, this stops root too
    with pytest.warns(hs.HalfseenWarning, match="cannot be written"):
        assert film_model.predict(film[0]).equals(expected)
