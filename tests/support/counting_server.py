"""Serves one file on loopback, in ranges. Prints its port, then the size of each answer."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

FILE = Path(sys.argv[1])
CONTENT = FILE.read_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != f"/{FILE.name}":
            self.send_error(404)
            return
        first, last = map(int, self.headers.get("Range", f"bytes=0-{len(CONTENT)}")[6:].split("-"))
        part = CONTENT[first : last + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(CONTENT)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        if self.command == "GET":
            print(len(part), flush=True)
            self.wfile.write(part)

    do_HEAD = do_GET  # noqa: N815


server = HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
