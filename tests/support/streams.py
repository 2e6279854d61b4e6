"""Small RTSP, RTMP and HLS servers on loopback that play a file in real time."""

import contextlib
import http.client
import http.server
import io
import re
import socket
import socketserver
import struct
import threading
import time
from pathlib import Path

import av
import numpy as np
from PIL import Image

FPS = 10
RED, GREEN, BLUE, WHITE = (220, 30, 30), (30, 200, 30), (30, 30, 220), (240, 240, 240)


def film(path, scenes, speech=None, size=(320, 192)):
    """H.264 with B-frames and a keyframe each second. A scene, a colour or a picture, lasts 1 s."""
    with av.open(str(path), "w") as out:
        video = out.add_stream("libx264", rate=FPS, width=size[0], height=size[1])
        video.options = {"preset": "veryfast", "x264-params": f"keyint={FPS}:scenecut=0:bframes=2"}
        sound = None if speech is None else out.add_stream("aac", rate=16_000, layout="mono")
        for number in range(len(scenes) * FPS):
            scene = scenes[number // FPS]
            image = Image.new("RGB", size, scene) if isinstance(scene, tuple) else scene
            frame = av.VideoFrame.from_image(image)
            frame.pts = number
            out.mux(video.encode(frame))
        out.mux(video.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(np.atleast_2d(speech), "fltp", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            out.mux([*sound.encode(frame), *sound.encode()])
    return path


def remux(path, target, muxer, **options):
    with av.open(str(path)) as source, av.open(target, "w", muxer, options=options) as out:
        copies = {s.index: out.add_stream_from_template(s) for s in source.streams}
        for packet in source.demux():
            if packet.size:
                packet.stream = copies[packet.stream.index]
                out.mux(packet)
    return target


class _Server(socketserver.ThreadingTCPServer):
    """`connections` counts callers. With `hold`, a connection stays open after the film."""

    daemon_threads = True
    request_queue_size = 64
    scheme, path = "", ""

    def __init__(self, handler, hold=False):
        super().__init__(("127.0.0.1", 0), handler)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"{self.scheme}://{self.host}{self.path}"
        self.connections, self.hold, self.closing = 0, hold, threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        self.connections += 1
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            super().finish_request(request, client_address)

    def play(self, connection, timed_data, on_sent=None):
        started = time.monotonic()
        for number, (time_s, data) in enumerate(timed_data):
            if self.closing.wait(max(0, started + time_s - time.monotonic())):
                return
            connection.sendall(data)
            if on_sent:
                on_sent(number)
        if self.hold:
            self.closing.wait()
        # Closing with a request unread would reset the connection and lose the last frames.
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(4096):
            pass


class RtspServer(_Server):
    """H.264 over interleaved TCP. `sent_at[path][time_s]` is when each frame left, in Unix time."""

    scheme, path = "rtsp", "/camera"

    def __init__(self, path=None, redirect=None, login=None, hold=False):
        super().__init__(_RtspHandler, hold)
        self.redirect, self.login, self.sent_at = redirect, login, {}
        self.frames, self.times_s = _rtp_frames(path) if path else ([], [])


def _rtp_frames(path):
    frames, times_s, sequence = [], [], 0
    with av.open(io.BytesIO(remux(path, io.BytesIO(), "mpegts").getvalue())) as source:
        packets = [(p.pts, p.dts, bytes(p)) for p in source.demux(video=0) if p.size]
    for pts, dts, data in packets:
        payloads = []
        for unit in filter(None, re.split(b"\x00\x00\x00?\x01", data)):
            if len(unit) <= 1400:
                payloads.append(unit)
                continue
            for at in range(1, len(unit), 1400):
                ends = 0x80 * (at == 1) | 0x40 * (at + 1400 >= len(unit))
                header = bytes([unit[0] & 0xE0 | 28, ends | unit[0] & 0x1F])
                payloads.append(header + unit[at : at + 1400])
        wire = bytearray()
        for at, payload in enumerate(payloads, 1):
            kind, sequence = 96 | 0x80 * (at == len(payloads)), (sequence + 1) % 2**16
            wire += struct.pack(
                ">cBHBBHII", b"$", 0, 12 + len(payload), 0x80, kind, sequence, pts, 7
            )
            wire += payload
        frames.append(((dts - packets[0][1]) / 90_000, bytes(wire)))
        times_s.append(round((pts - packets[0][0]) / 90_000, 3))
    return frames, times_s


class _RtspHandler(socketserver.StreamRequestHandler):
    SDP = (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
        "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:track\r\n"
    )

    def handle(self):
        server = self.server
        while line := self.rfile.readline():
            method, url, _ = line.decode().split()
            self.headers = http.client.parse_headers(self.rfile)
            if method == "DESCRIBE" and server.redirect:
                self.reply("302 Moved", f"Location: {server.redirect}\r\n")
            elif server.login and self.headers["Authorization"] != f"Basic {server.login}":
                self.reply("401 Unauthorized", 'WWW-Authenticate: Basic realm="test"\r\n')
            elif method == "DESCRIBE":
                self.reply(more=f"Content-Base: {url}/\r\n", body=self.SDP)
            elif method == "SETUP":
                self.reply(more="Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\n")
            else:
                self.reply()
            if method == "PLAY":
                self.sent_at = server.sent_at[url.split("/", 3)[3].strip("/")] = {}
                return server.play(self.request, server.frames, self.note_sent)

    def note_sent(self, number):
        self.sent_at[self.server.times_s[number]] = time.time()

    def reply(self, status="200 OK", more="", body=""):
        head = f"RTSP/1.0 {status}\r\nCSeq: {self.headers['CSeq']}\r\n{more}"
        self.wfile.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())


class RtmpServer(_Server):
    scheme, path = "rtmp", "/live/secret-key"

    def __init__(self, path, hold=False):
        super().__init__(_RtmpHandler, hold)
        flv, at, self.tags = remux(path, io.BytesIO(), "flv", flvflags="no_metadata"), 13, []
        flv = flv.getvalue()
        while at < len(flv):
            size, time_ms = (int.from_bytes(flv[at + n : at + n + 3], "big") for n in (1, 4))
            body = flv[at + 11 : at + 11 + size]
            self.tags.append((time_ms / 1000, _rtmp_message(flv[at], body, time_ms, stream=1)))
            at += size + 15


def _rtmp_message(kind, body, time_ms=0, stream=0):
    head = b"\x03" + time_ms.to_bytes(3, "big") + len(body).to_bytes(3, "big")
    return head + struct.pack("<BI", kind, stream) + body


def _amf(value):
    if isinstance(value, str):
        return struct.pack(">BH", 2, len(value)) + value.encode()
    if isinstance(value, dict):
        return b"\x03" + b"".join(_amf(k)[1:] + _amf(v) for k, v in value.items()) + b"\0\0\x09"
    return b"\x05" if value is None else struct.pack(">Bd", 0, value)


class _RtmpHandler(socketserver.StreamRequestHandler):
    def handle(self):
        hello = self.rfile.read(1537)
        self.wfile.write(b"\x03" + bytes(1536) + hello[1:])
        self.rfile.read(1536)
        # One chunk a message. A player's three calls always come in this order.
        self.wfile.write(_rtmp_message(1, struct.pack(">I", 2**24 - 1)))
        for reply in (
            ("_result", 1, None, {"code": "NetConnection.Connect.Success"}),
            ("_result", 2, None, 1),
            ("onStatus", 0, None, {"level": "status", "code": "NetStream.Play.Start"}),
        ):
            self.wfile.write(_rtmp_message(20, b"".join(map(_amf, reply))))
        self.server.play(self.request, self.server.tags)


class HlsServer(_Server):
    """Serves `files`, by name: bytes, a function that gives them, or a str to redirect to."""

    scheme, path = "http", "/index.m3u8"

    def __init__(self, files=None):
        super().__init__(_HlsHandler)
        self.files, self.asked = dict(files or {}), []


def hls_files(path, folder, **options):
    """The film as a finished playlist, `index.m3u8`, and segments of one second."""
    folder = Path(folder) / "hls"
    folder.mkdir()
    remux(path, str(folder / "index.m3u8"), "hls", hls_time="1", hls_list_size="0", **options)
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def live_playlist(segments, shown=3):
    """A playlist that gains a segment each second from the first request, and then ends."""
    started = []

    def playlist():
        started.append(time.monotonic())
        count = min(segments, 1 + int(started[-1] - started[0]))
        first = max(0, count - shown)
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
        lines += [f"#EXTINF:1,\nindex{number}.ts" for number in range(first, count)]
        return "\n".join(lines + ["#EXT-X-ENDLIST"] * (count == segments)).encode()

    return playlist


class _HlsHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path[1:])
        found = self.server.files.get(self.path[1:])
        if found is None:
            return self.send_error(404)
        if isinstance(found, str):
            self.send_response(302)
            self.send_header("Location", found)
            return self.end_headers()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(found() if callable(found) else found)

    def log_message(self, *_):
        pass


def jpeg(scene, size=(320, 192)):
    out = io.BytesIO()
    (Image.new("RGB", size, scene) if isinstance(scene, tuple) else scene).save(out, "JPEG")
    return out.getvalue()
