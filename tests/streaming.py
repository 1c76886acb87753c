"""A camera on loopback: a film, sent at its own pace through a real RTSP server."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import av

MEDIAMTX, SECRET = shutil.which("mediamtx"), "hunter2"
SETTINGS = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers: [{{user: user, pass: {secret}, permissions: [{{action: publish}}, {{action: read}}]}}]
paths: {{live: {{}}}}
"""


@contextmanager
def rtsp_server(folder):
    """Yields the camera's address."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "mediamtx.yml").write_text(SETTINGS.format(port=port, secret=SECRET))
    with subprocess.Popen([MEDIAMTX, "mediamtx.yml"], cwd=folder) as server:
        try:
            while server.poll() is None and not _listens(port):
                time.sleep(0.05)
            yield f"rtsp://user:{SECRET}@127.0.0.1:{port}/live"
        finally:
            server.kill()


def send(path, out, speed=1, until_s=None):
    """Copies a film's packets to `out` as they fall due, and yields each one's time."""
    with av.open(path) as film:
        stream, began = out.add_stream_from_template(film.streams.video[0]), time.monotonic()
        for packet in (one for one in film.demux() if one.size):
            time_s, packet.stream = float(packet.dts * packet.time_base), stream
            if until_s and time_s > until_s:
                return
            time.sleep(max(0, began + time_s / speed - time.monotonic()))
            out.mux(packet)
            yield time_s


def publish(path, address, **pace):
    with av.open(address, "w", "rtsp", options={"rtsp_transport": "tcp"}) as out:
        yield from send(path, out, **pace)


def _listens(port):
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))
