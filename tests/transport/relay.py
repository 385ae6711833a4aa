"""A link to the sandbox's sshd that can be slow, silent or cut: relay.py PORT BYTES.

After BYTES towards the host, a connection only trickles. SIGUSR1 silences the link, and killing the
relay cuts it.
"""
import select
import signal
import socket
import sys
import threading
import time

TRICKLE_BYTES, TRICKLE_SECONDS = 4096, 0.02
silent = threading.Event()


def has_left(peer):
    watcher = select.poll()
    watcher.register(peer, select.POLLRDHUP)
    return bool(watcher.poll(0))


def carry(source, sink, fast_bytes):
    try:
        while data := source.recv(65536 if fast_bytes > 0 else TRICKLE_BYTES):
            if silent.is_set():
                return
            sink.sendall(data)
            fast_bytes -= len(data)
            if fast_bytes <= 0:
                if has_left(source):
                    break
                time.sleep(TRICKLE_SECONDS)
    except OSError:
        pass
    if not silent.is_set():
        for end in (source, sink):
            try:
                end.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass


def main(port, fast_bytes):
    signal.signal(signal.SIGUSR1, lambda *_: silent.set())
    server = socket.create_server(("127.0.0.1", port))
    # Small, so that the end of a connection is not queued behind minutes of trickle.
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
    print("listening", flush=True)
    kept_open = []
    while True:
        client, _ = server.accept()
        host = socket.create_connection(("127.0.0.1", 22))
        kept_open += [client, host]
        for end in (client, host):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for route in ((client, host, fast_bytes), (host, client, float("inf"))):
            threading.Thread(target=carry, args=route, daemon=True).start()


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
