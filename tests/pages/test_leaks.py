"""A report and a drawn video hold the picture that was analysed, and nothing else of the recording."""

from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
from browsing import reviewing
from scenes import table
from typer.testing import CliRunner

import halfseen as hs
from halfseen.cli import app
from halfseen.core.region import Region
from halfseen.core.timeline import Timeline
from halfseen.formats.video import probe
from halfseen.pages.footage import copy_for_browser
from halfseen.pages.repacking import repack

FPS, FRAMES, WIDTH, HEIGHT = 10, 40, 320, 240
REGION = (160, 120, 120, 100)
SECRETS = {"location": "+48.8577+002.2950/", "title": "night shift"}
ENCODER_NOTE = b"x264 - core"  # it lies among the pictures, where cameras put their own notes
FOUND = table(("a", 1, 2, "pick"))


def write_recording(path, first_s=0, turns=0, x264="keyint=10"):
    """With sound from 0 s and tags. Frame n is an even grey of 50 + 5 n."""
    with av.open(str(path), "w") as container:
        container.metadata.update(SECRETS)
        video = container.add_stream("libx264", FPS, {"x264-params": x264}, width=WIDTH, height=HEIGHT)
        video.metadata["handler_name"] = SECRETS["title"]
        video.set_display_rotation(90 * turns)
        sound = container.add_stream("aac", 8000, layout="mono")
        for number in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(np.full((HEIGHT, WIDTH, 3), 50 + 5 * number, np.uint8), "rgb24")
            frame.pts, frame.time_base = number + first_s * FPS, Fraction(1, FPS)
            container.mux(video.encode(frame))
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * (FRAMES // FPS + first_s)), "f"), "fltp", "mono")
        samples.sample_rate, samples.pts = 8000, 0
        container.mux([*video.encode(), *sound.encode(samples), *sound.encode()])
    return path


@pytest.fixture
def inputs(tmp_path):
    """Somebody stands in the region."""
    keypoints = np.random.default_rng(0).uniform((200, 150), (240, 190), (FRAMES, 1, 17, 2))
    np.savez(tmp_path / "a.npz", keypoints=keypoints, confidence=np.ones((FRAMES, 1, 17)), fps=FPS, layout="coco17")
    return {"videos": write_recording(tmp_path / "a.mp4"), "pose": tmp_path / "a.npz"}


def pictures_of(path):
    video = probe(path)
    return np.stack([*video.pictures(Timeline(FPS), range(video.frames))])


def assert_only_the_region_shows(picture):
    left, top, width, height = (round(value * picture.shape[1] / WIDTH) for value in REGION)
    assert picture[top + 4 : top + 8, left + 4 : left + width - 4].min() > 30
    outside = picture.copy()
    outside[top : top + height, left : left + width] = 0
    assert outside.max() < 30


@pytest.mark.parametrize("turns", [0, 1])
def test_a_report_holds_the_same_pictures_without_sound_or_tags(tmp_path, turns):
    original = write_recording(tmp_path / "a.mp4", turns=turns)
    assert repack(probe(original), copy := tmp_path / "copy.mp4")
    assert np.array_equal(pictures_of(copy), pictures_of(original))
    assert np.allclose(probe(copy).times_s, probe(original).times_s)
    for secret in (b"night shift", b"loci", b"mp4a", ENCODER_NOTE):
        assert secret in original.read_bytes() and secret not in copy.read_bytes()


@pytest.mark.parametrize("region", [None, REGION])
def test_no_file_of_a_report_holds_sound_tags_or_paths(inputs, tmp_path, region):
    hs.report(FOUND, **inputs, region=region, output=tmp_path / "report")
    assert len([*(tmp_path / "report").rglob("*.mp4")]) == 1
    everything = b"".join(path.read_bytes() for path in (tmp_path / "report").rglob("*") if path.is_file())
    assert not any(secret in everything for secret in (b"night shift", b"loci", b"mp4a", tmp_path.name.encode()))


def test_frames_that_were_trimmed_off_stay_behind(tmp_path):
    with av.open(write_recording(tmp_path / "a.mp4")) as whole, av.open(tmp_path / "cut.mp4", "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in [one for one in whole.demux(video=0) if one.size]:
            half_second = round(0.5 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - half_second, packet.dts - half_second, stream
            cut.mux(packet)
    copy_for_browser(probe(tmp_path / "cut.mp4"), tmp_path / "copy.mp4")
    with av.open(tmp_path / "copy.mp4", options={"ignore_editlist": "1"}) as container:
        greys = [frame.to_ndarray(format="rgb24").mean() for frame in container.decode()]
    assert len(greys) == FRAMES - 5 and greys[0] == pytest.approx(75, abs=3)


@pytest.mark.parametrize("told_by", ["option", "model", "predict", "a corrected copy", "table"])
def test_nothing_outside_the_region_is_in_a_report_or_a_drawn_video(inputs, tmp_path, told_by):
    found, options = FOUND.copy(), {}
    if told_by == "option":
        options = {"region": REGION}
    else:
        model = hs.train(FOUND, pose=inputs["pose"], region=REGION, epochs=1, holdout=0)
        options = {"model": model} if told_by == "model" else {}
    if told_by == "table":
        found.attrs = model.predict(**inputs).attrs
    if told_by in ("predict", "a corrected copy"):
        model.save(tmp_path / "model")
        arguments = ["predict", tmp_path / "model", inputs["videos"], "--pose", inputs["pose"]]
        arguments += ["-o", found := tmp_path / "found.csv", "--render", tmp_path / "drawn.mp4"]
        CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
        FOUND.to_csv(found, index=False)
        if told_by == "a corrected copy":
            hs.convert(found, found := tmp_path / "found.xlsx")
    elif told_by != "model":
        hs.render(found, output=tmp_path / "drawn.mp4", **inputs, **options)
    hs.report(found, **inputs, **options, output=tmp_path / "report")
    copies = [*(tmp_path / "report").rglob("*.mp4"), *tmp_path.glob("drawn.mp4")]
    assert len(copies) == (1 if told_by == "model" else 2)
    for copy in copies:
        picture = pictures_of(copy)[-1]
        picture[:60] = 0  # where labels are drawn
        assert_only_the_region_shows(picture)


def test_a_gallery_keeps_to_the_region(inputs, tmp_path):
    hs.report(pd.DataFrame({"video": ["a"], "label": "x"}), **inputs, region=REGION, output=tmp_path / "report")
    for suffix in ("jpg", "mp4"):
        with av.open(next((tmp_path / "report").rglob(f"*.{suffix}"))) as container:
            assert_only_the_region_shows(next(container.decode()).to_ndarray(format="rgb24"))


def test_each_of_several_regions_shows(inputs, tmp_path):
    copy_for_browser(probe(inputs["videos"]), tmp_path / "copy.mp4", [Region(-50, -50, 130, 130), Region(*REGION)])
    picture = pictures_of(tmp_path / "copy.mp4")[-1]
    assert picture[:76, :76].min() > 200
    picture[:80, :80] = 0
    assert_only_the_region_shows(picture)


def test_an_unrecorded_reports_footage_goes_with_its_page(inputs, tmp_path):
    (folder := tmp_path / "report/media").mkdir(parents=True)
    (folder / "0.mp4").write_bytes(inputs["videos"].read_bytes())
    (folder / "1.mp4").write_bytes(b"mine")
    (folder.parent / "index.html").write_text('{"video": "media/0.mp4"} function receiveSkeletons')
    with pytest.warns(hs.HalfseenWarning, match="1.mp4, that are not this report's"):
        hs.report(FOUND, **inputs, output=folder.parent, private=True, overwrite=True)
    assert [path.read_bytes() for path in folder.rglob("*.mp4")] == [b"mine"]


@pytest.mark.parametrize(
    "options", [{}, {"first_s": 2}, {"x264": "keyint=10:open-gop=1:b-adapt=0"}], ids=["plain", "late picture", "open"]
)
def test_both_pages_show_the_frame_of_our_clock(page, inputs, tmp_path, options):
    def frame_shown_at(time_s):
        page.wait_for_function("player.video.readyState >= 2")
        page.evaluate(f"player.seek({time_s})")
        page.wait_for_function("player.video.readyState >= 2 && !player.video.seeking")
        grey = page.screenshot(clip=page.locator("video").bounding_box())
        picture = av.CodecContext.create("png", "r").decode(av.Packet(grey))[0].to_ndarray(format="rgb24")
        return (picture[len(picture) // 3, picture.shape[1] // 2, 0] - 50) / 5

    write_recording(inputs["videos"], **options)
    page.goto(hs.report(FOUND, **inputs, output=tmp_path / "report").as_uri())
    assert frame_shown_at(2.55) == pytest.approx(25, abs=0.7)
    if "first_s" in options:
        with reviewing(inputs["videos"], "--labels", tmp_path / "labels.csv") as (_, address):
            page.goto(address)
            assert frame_shown_at(2.55) == pytest.approx(25, abs=0.7)
            page.goto("about:blank")
