"""Videos as cameras and editors leave them. Each frame shows its number as bars, lowest bit first."""

import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest

import halfseen as hs
from halfseen.core.timeline import Timeline
from halfseen.formats.catalogue import Catalogue
from halfseen.formats.video import probe, write_video

FPS = 25
BITS = 8
CODECS = {".webm": "libvpx", ".avi": "mpeg4", ".wmv": "wmv2", ".asf": "wmv2", ".mxf": "mpeg2video", ".mjpeg": "mjpeg"}
CODECS |= {".mpg": "mpeg2video", ".m2v": "mpeg2video", ".h265": "libx265"}


def bars(number):
    bits = (number >> np.arange(BITS)) & 1
    return np.tile((255 * bits).astype(np.uint8).repeat(8)[:, None], (48, 1, 3))


def write(path, numbers=range(100), first_s=0, sound_s=0, fps=FPS, options=None, format=None):
    codec = CODECS.get(path.suffix, "libx264")
    with av.open(str(path), "w", format) as container:
        options = {"x265-params": "log-level=0", **(options or {})} if codec == "libx265" else options
        pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream = container.add_stream(codec, fps, options, width=8 * BITS, height=48, pix_fmt=pixels)
        if sound_s:
            sound = container.add_stream({".webm": "libopus", ".wmv": "mp2"}.get(path.suffix, "aac"), 48000)
            silence = av.AudioFrame.from_ndarray(np.zeros((2, 48000 * sound_s), np.float32), "fltp", "stereo")
            silence.sample_rate = 48000
            silence.pts = 0
            container.mux([*sound.encode(silence), *sound.encode()])
        for index, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(bars(number), "rgb24")
            frame.pts = round(first_s * fps) + index
            frame.time_base = Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbers_in(video, fps=FPS):
    pictures = video.pictures(Timeline(fps), video.steps(Timeline(fps)))
    return [int((picture[24, 4::8, 0] > 127) @ (1 << np.arange(BITS))) for picture in pictures]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_players_show_the_first_frame_late_if_sound_comes_first(tmp_path, suffix):
    video = probe(write(tmp_path / f"a{suffix}", first_s=2, sound_s=6))
    assert video.player_offset_s == pytest.approx(2, abs=0.03)
    assert numbers_in(video) == [*range(100)]
    assert Catalogue(tmp_path).context.player_offset("a") == video.player_offset_s
    assert probe(write(tmp_path / f"b{suffix}", first_s=2)).player_offset_s == 0


@pytest.mark.parametrize(
    ("suffix", "second_starts_s"), [(".mts", 0), (".ts", 1), (".ts", 500), (".mpg", 0), (".mkv", 0), (".h264", 0)]
)
def test_recordings_joined_end_to_end_play_on(tmp_path, suffix, second_starts_s):
    first = write(tmp_path / f"a{suffix}").read_bytes()
    second = write(tmp_path / f"b{suffix}", range(100, 200), second_starts_s).read_bytes()
    (path := tmp_path / f"joined{suffix}").write_bytes(first + second)
    assert probe(path).duration_s == pytest.approx(8)
    assert numbers_in(probe(path)) == [*range(200)]
    assert numbers_in(probe(path), 5) == [*range(0, 200, 5)]


def test_a_clock_that_wraps_round(tmp_path):
    video = probe(write(tmp_path / "a.ts", first_s=2**33 / 90_000 - 2))
    assert video.first_frame_s < 0 and numbers_in(video) == [*range(100)]


def tear(path, which):
    content = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for packet in np.take([one.pos for one in container.demux() if one.size], which):
            content[packet : packet + 4] = b"\xff" * 4
    path.write_bytes(content)
    return path


def test_a_torn_packet_costs_one_frame_and_a_warning(tmp_path):
    video = probe(tear(write(tmp_path / "a.mp4", options={"g": "1"}), [50]))
    with pytest.warns(hs.HalfseenWarning, match="a.mp4: the video is damaged"):
        assert numbers_in(video) == [*range(50), 49, *range(51, 100)]


@pytest.mark.filterwarnings("ignore::halfseen.HalfseenWarning")
def test_a_video_that_is_mostly_torn_is_refused(tmp_path):
    with pytest.raises(hs.InputError, match="cannot be decoded"):
        numbers_in(probe(tear(write(tmp_path / "a.mp4", options={"g": "1"}), range(20, 90))))


@pytest.mark.parametrize("suffix", [".h264", ".h265", ".m2v"])
def test_a_bare_stream_goes_at_its_own_rate_or_the_users(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", range(60), fps=30)
    assert probe(path).fps == pytest.approx(30) and numbers_in(probe(path), 10) == [*range(0, 60, 3)]
    with pytest.warns(hs.HalfseenWarning, match="states 30"):
        assert numbers_in(probe(path, 20), 10) == [*range(0, 60, 2)]


@pytest.mark.parametrize("name", ["a.mjpeg", "a.h265"])
def test_a_stream_without_a_rate_is_given_none(tmp_path, name):
    options = {"x265-params": "log-level=0:vui-timing-info=0"} if name == "a.h265" else None
    path = write(tmp_path / name, range(20), options=options)
    with pytest.raises(hs.InputError, match="give --fps"):
        probe(path)
    assert probe(path, 10).duration_s == 2


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not on the PATH")
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_turned_and_mirrored_pictures_are_ffmpegs(tmp_path, degrees, mirrored):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :32] = 255
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", FPS, width=64, height=48)
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")), *stream.encode()])
    subprocess.run(["ffmpeg", "-v", "error", "-i", "a.mp4", "a.png"], cwd=tmp_path, check=True)
    ours, theirs = (next(probe(tmp_path / name, 1).pictures(Timeline(1), range(1))) for name in ("a.mp4", "a.png"))
    assert np.array_equal(ours > 127, theirs > 127)
    assert np.array_equal(ours > 127, picture > 127) == (degrees == 0 and not mirrored)


@pytest.mark.parametrize("suffix", [".mkv", ".webm", ".avi", ".wmv", ".flv", ".mxf"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", range(250))
    assert probe(path).duration_s == pytest.approx(10, abs=0.1)
    with av.open(str(path)) as container:
        middle = [packet.pos for packet in container.demux() if packet.size][125]
    path.write_bytes(path.read_bytes()[:middle])
    with pytest.raises(hs.InputError, match=r"stops at \d\.\d s of 10"):
        probe(path)


@pytest.mark.parametrize("suffix", [".mkv", ".webm", ".wmv", ".flv", ".mp4"])
def test_sound_may_outlast_the_picture(tmp_path, suffix):
    assert probe(write(tmp_path / f"a{suffix}", sound_s=7)).duration_s == pytest.approx(4, abs=0.1)


def test_a_folder_yields_every_video_or_names_it(tmp_path):
    (folder := tmp_path / "videos").mkdir()
    (tmp_path / "card").mkdir()
    (folder / "linked").symlink_to(tmp_path / "card")
    for name in ("a.asf", "b.mxf", "c.h264", "linked/d.mp4"):
        write(folder / name, range(25))
    write(folder / "e.insv", format="mp4")
    (folder / "notes.txt").write_text("Filmed on Monday\n" * 500)
    (folder / "thumbs.db").write_bytes(bytes(5000))
    with pytest.warns(hs.HalfseenWarning, match=r"passing over \S+e.insv: not a usual"):
        catalogue = Catalogue(folder)
        assert sorted(catalogue.recordings) == [*"abcd"]
    assert all(numbers_in(catalogue.video(name)) == [*range(25)] for name in "abcd")
    assert Catalogue(folder / "e.insv").duration_s("e") == 4


def test_drawn_copies_are_not_counted_again(tmp_path):
    write_video(tmp_path / "a.mp4", [bars(1)], FPS)
    write_video(tmp_path / "aDLC_resnet50_shuffle1_labeled.mp4", [bars(1)], FPS)
    write_video(drawn := tmp_path / "drawn" / "a.mp4", [bars(1)], FPS, drawn=True)
    with pytest.warns(hs.HalfseenWarning, match="_labeled.mp4, .*a.mp4: a drawn copy"):
        assert Catalogue(tmp_path).video_paths() == {"a": tmp_path / "a.mp4"}
    assert Catalogue(drawn).video_paths() == Catalogue(drawn.parent).video_paths() == {"a": drawn}


def test_paths_may_be_a_series_and_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    paths = {name: write(tmp_path / f"{name}.mp4", range(2)) for name in "ab"}
    assert Catalogue(pd.Series(["~/a.mp4", paths["b"]])).video_paths() == paths
    with pytest.raises(hs.InputError, match="nan is not a path"):
        Catalogue(pd.Series(["~/a.mp4", np.nan])).video_paths()
