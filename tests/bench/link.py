"""A link to the sandbox's sshd on which a round trip takes time: link.py PORT SECONDS.

After each connection it prints how many bytes went to the host.
"""
import queue
import socket
import sys
import threading
import time


def carry(source, sink, delay):
    travelling, total = queue.Queue(), 0

    def deliver():
        for due, data in iter(travelling.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            try:
                sink.sendall(data) if data else sink.shutdown(socket.SHUT_WR)
            except OSError:
                pass

    threading.Thread(target=deliver, daemon=True).start()
    while True:
        try:
            data = source.recv(1 << 16)
        except OSError:
            data = b""
        total += len(data)
        travelling.put((time.monotonic() + delay, data))
        if not data:
            travelling.put(None)
            return total


def main(port, seconds):
    server = socket.create_server(("127.0.0.1", port))
    print("listening", flush=True)
    while True:
        client, host = server.accept()[0], socket.create_connection(("127.0.0.1", 22))
        for end in (client, host):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=carry, args=(host, client, seconds / 2), daemon=True).start()
        print(carry(client, host, seconds / 2), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
