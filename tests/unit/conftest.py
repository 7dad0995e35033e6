import contextlib
import http.server
import json

import pytest
from hypothesis import settings
from loopback import QuietHandler, serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture
def serve():
    """Takes a function from (method, path, body) to (status, answer, *headers), and gives the server's URL."""
    servers = contextlib.ExitStack()

    def start(answer):
        class Handler(QuietHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, content, *headers = answer(self.command, self.path, json.loads(body or "null"))
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        return servers.enter_context(serving(Handler, http.server.ThreadingHTTPServer))

    with servers:
        yield start
