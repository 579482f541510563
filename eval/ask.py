"""Sends each argument as a line on one connection, waits for its answer, and prints all that came.

Usage: ask.py tcp|udp|tls|telnet|ws [--greeted] LINE...
Unlike nc, it waits as long as a model needs ($WAIT seconds) and no longer.
"""
import os
import re
import socket
import ssl
import sys

QUIET_SECS = 0.4
TELNET_COMMAND = re.compile(rb"\xff\xfa.*?\xff\xf0|\xff[\xfb-\xfe].|\xff.", re.S)
kind, *lines = sys.argv[1:]
address, wait = ("127.0.0.1", int(os.environ["PORT"])), float(os.environ["WAIT"])
greeted = lines[:1] == ["--greeted"]
lines = lines[greeted:]

if kind == "ws":
    from websockets.sync.client import connect

    with connect("ws://%s:%d/" % address, open_timeout=wait, ping_interval=None) as peer:
        if greeted:
            print(peer.recv(wait))
        for line in lines:
            peer.send(line)
            print(peer.recv(wait))
    sys.exit()

peer = socket.socket(type=socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM)
peer.connect(address)
if kind == "tls":
    peer = ssl._create_unverified_context().wrap_socket(peer)


def hear(patience):
    heard = b""
    try:
        while True:
            peer.settimeout(QUIET_SECS if heard else patience)
            chunk = peer.recv(65536)
            if not chunk:
                heard += b"\n[closed]"
                break
            heard += TELNET_COMMAND.sub(b"", chunk) if kind == "telnet" else chunk
    except TimeoutError:
        pass
    if heard:
        print(heard.decode(errors="replace").rstrip("\r\n"), flush=True)


hear(wait if greeted else QUIET_SECS)
for line in lines:
    peer.sendall(line.encode() + {"udp": b"", "telnet": b"\r\n"}.get(kind, b"\n"))
    hear(wait)
