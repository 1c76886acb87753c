import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, takewhile

import av
import pandas as pd
import pytest
from reencoding import reencode
from streaming import MEDIAMTX, SECRET, publish, rtsp_server, send

import halfseen as hs
from halfseen.extraction import camera


@contextmanager
def streaming(path, speed, break_at_s=None):
    """Serves a film as MPEG-TS, at `speed` times real time. The first connection breaks at `break_at_s`."""
    breaks = [break_at_s]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if "Authorization" in self.headers else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            if "Authorization" not in self.headers:
                return
            with av.open(self.wfile, "w", "mpegts", options={"flush_packets": "1"}) as out:
                list(send(path, out, speed, breaks.pop() if breaks else None))

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    server.handle_error = lambda *_: None  # the client hangs up when it has seen enough
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://user:{SECRET}@127.0.0.1:{server.server_port}/live?key={SECRET}"
    server.shutdown()
    server.server_close()


def test_a_file_gives_what_predict_does_and_each_action_once(film_model, film):
    told = pd.DataFrame(hs.watch(film_model, film[0]))
    assert list(told) == ["start", "end", "label", "score", "visible", "person"]
    assert hs.score(film_model.predict(film[0]), told.assign(video="worker"))["event_f1"] == 1


def test_a_broken_stream_is_taken_up_again_and_no_password_shows(film_model, film, tmp_path, capfd):
    (start, end, first), (_, _, second) = film[2][:2]
    with streaming(reencode(film[0], tmp_path / "a.mp4"), speed=3, break_at_s=film[2][1][0] - 0.1) as address:
        told = list(islice(hs.watch(film_model, address), 3))
    assert [one["label"] for one in told] == [first, first, second]
    assert (told[0]["start"], told[0]["end"]) == pytest.approx((start, end), abs=0.4)
    said = capfd.readouterr().err
    assert "Reconnecting" in said and SECRET not in said
    with pytest.raises(hs.InputError, match="no picture came") as error:
        next(hs.watch(film_model, address.replace("http:", "rtsp:")))
    assert SECRET not in repr(error.getrepr(style="native", funcargs=False))


@pytest.mark.skipif(not MEDIAMTX, reason="mediamtx is not on the PATH")
def test_an_rtsp_camera_is_followed_over_a_break(film_model, film, tmp_path, capfd):
    path, (on_air, heard, over) = reencode(film[0], tmp_path / "a.mp4"), (threading.Event() for _ in range(3))

    def camera():
        for until in (heard, over):
            while not until.is_set():
                for _ in takewhile(lambda _, until=until: not until.is_set(), publish(path, address, speed=2)):
                    on_air.set()

    with rtsp_server(tmp_path) as address:
        (sender := threading.Thread(target=camera, daemon=True)).start()
        on_air.wait(20)
        actions = hs.watch(film_model, address)
        first = next(actions)
        heard.set()
        later = list(islice(actions, 2))
        with pytest.raises(hs.InputError, match="Unauthorized") as error:
            next(hs.watch(film_model, address.replace(SECRET, f"{SECRET}0")))
        over.set()
        sender.join()
    assert {one["label"] for one in [first, *later]} <= {label for *_, label in film[2]}
    assert first["end"] < later[0]["end"] < later[1]["end"]
    said = capfd.readouterr().err
    assert "Reconnecting" in said and SECRET not in said + str(error.value)


def test_a_slow_reader_drops_frames_and_says_so(film, tmp_path, capfd):
    with streaming(reencode(film[0], tmp_path / "a.mp4"), speed=1) as address:
        pictures = camera.pictures(address)
        next(pictures)
        time.sleep(3)
        dropped = [picture is None for picture in islice(pictures, 40)]
    assert any(dropped[:8]) and not any(dropped[-5:]) and "dropping frames" in capfd.readouterr().err
