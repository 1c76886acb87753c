"""Cameras on loopback, and stand-ins for the drivers of local ones."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from types import SimpleNamespace

import av
import numpy as np
import pytest

from halfseen import InputError
from halfseen.extraction import camera
from halfseen.formats.video import write_video

needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on the PATH")


def certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem"


@contextmanager
def https_camera(shown):
    """Yields its address, and the requests that reached it."""
    write_video(shown.with_name("a.mp4"), np.full((15, 48, 64, 3), 90, np.uint8), 15)
    requests = []

    class Camera(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Camera, directory=shown.parent))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(shown, shown.with_suffix(".key"))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"https://127.0.0.1:{server.server_port}/a.mp4?key=secret", requests
    server.shutdown()
    server.server_close()


@needs_openssl
@pytest.mark.parametrize(
    "options",
    [
        [],  # it names a model, as from the factory
        ["-addext", "subjectAltName=IP:127.0.0.1"],
        ["-addext", "subjectAltName=DNS:cam.local", "-addext", "basicConstraints=CA:FALSE"],
    ],
)
def test_a_camera_is_trusted_only_with_its_own_certificate(tmp_path, options):
    own = certificate(tmp_path, "IPCAM", *options)
    (tmp_path / "other").mkdir()
    namesake = certificate(tmp_path / "other", "IPCAM", *options)
    with https_camera(own) as (address, requests):
        for given, cause in [(None, "--certificate"), (namesake, "does not vouch"), (tmp_path / "a.mp4", "PEM")]:
            with pytest.raises(InputError, match=cause) as error:
                next(camera.pictures(address, certificate=given))
            assert "secret" not in str(error.value)
        assert not requests
        assert next(camera.pictures(address, certificate=own)).mean() == pytest.approx(90, abs=2)


@needs_openssl
def test_an_authority_vouches_only_for_the_address_that_it_names(tmp_path):
    authority = certificate(tmp_path, "plant")
    signed = ["-CA", "plant.pem", "-CAkey", "plant.key", "-addext"]
    with https_camera(certificate(tmp_path, "right", *signed, "subjectAltName=IP:127.0.0.1")) as (address, _):
        assert next(camera.pictures(address, certificate=authority)) is not None
    with https_camera(certificate(tmp_path, "wrong", *signed, "subjectAltName=DNS:cam.local")) as (address, requests):
        with pytest.raises(InputError, match="no picture came"):
            next(camera.pictures(address, certificate=authority))
        assert not requests


def test_a_certificate_needs_an_encrypted_address(tmp_path):
    with pytest.raises(InputError, match="rtsps://"):
        camera.pictures(str(tmp_path / "a.mp4"), certificate=tmp_path / "a.pem")


class Clock:
    """Time that passes only when it is slept through."""

    now_s = 0.0

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds


@contextmanager
def connection(clock, spans_s, buffered_s=0.5):
    """A camera at 25 fps whose brightness is four times the true time. It sends in `spans_s`, and then hangs up."""

    def demux(_):
        for time_s in np.concatenate([np.arange(*span, 0.04) for span in spans_s]):
            clock.now_s = max(clock.now_s, time_s, spans_s[0][0] + buffered_s)
            frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), round(4 * time_s), np.uint8), "rgb24")
            frame.pts = round(1000 * (time_s - spans_s[0][0]))
            frame.time_base = Fraction(1, 1000)
            yield SimpleNamespace(decode=lambda frame=frame: [frame])

    streams = SimpleNamespace(video=[SimpleNamespace(sample_aspect_ratio=1)])
    yield SimpleNamespace(
        demux=demux if spans_s else lambda _: [], streams=streams, format=SimpleNamespace(name="rtsp"), duration=None
    )


def test_steps_keep_to_the_true_time_over_breaks_and_stalls(monkeypatch, capfd):
    clock = Clock()
    sessions = iter([[(0, 4)], [], [], [(13, 17)], [(20, 24), (31, 35)], [(36, 60)]])  # two open, but send nothing
    monkeypatch.setattr(camera, "time", clock)
    monkeypatch.setattr(av, "open", lambda *_, **__: connection(clock, next(sessions)))
    pictures = list(islice(camera.pictures("0"), camera.TIMELINE.count(40)))
    seen = {camera.TIMELINE.to_seconds(step): one.mean() / 4 for step, one in enumerate(pictures) if one is not None}
    steady = {time_s: true_s for time_s, true_s in seen.items() if not 29.9 < time_s < 31}  # a stall's end is held
    assert list(steady) == pytest.approx(list(steady.values()), abs=0.25) and max(seen) > 39
    assert len(steady) == pytest.approx(camera.TIMELINE.count(20), abs=5)
    said = capfd.readouterr().err
    assert all(f"broke after {seconds} s" in said for seconds in (4, 17, 35))


@pytest.mark.parametrize("platform", ["linux", "win32", "darwin"])
def test_a_local_camera_need_not_do_30_frames_a_second(monkeypatch, platform):
    clock = Clock()

    def driver(_, format, options=None):
        rate = (options or {}).get("framerate", "ntsc" if format == "avfoundation" else "25")
        if rate != "25":
            raise av.error.OSError(5, "Input/output error")
        return connection(clock, [(0, 2)])

    monkeypatch.setattr(camera, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(av, "open", driver)
    assert next(camera.pictures("0")).shape == (16, 16, 3)
