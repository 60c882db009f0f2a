"""An OpenID Connect provider on loopback, which signs in whoever `subject` names."""

import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt


class Provider:
    def __init__(self):
        self.subject, self.audience = "person-1", "reviewqueue"
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                address = urlsplit(self.path)
                asked = dict(parse_qsl(address.query))
                if address.path == "/authorize":
                    back = urlencode({"code": "1", "state": asked["state"]})
                    self.send_response(302)
                    self.send_header("Location", f"{asked['redirect_uri']}?{back}")
                    return self.end_headers()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(provider.answer(address.path)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, path):
        # Its names are an admin's here, which must count for nothing.
        claims = {"sub": self.subject, "preferred_username": "boss", "email": "boss@example.com"}
        token = claims | {"iss": self.url, "aud": self.audience, "exp": int(time.time()) + 60}
        return {
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                "authorization_endpoint": f"{self.url}/authorize",
                "token_endpoint": f"{self.url}/token",
                "userinfo_endpoint": f"{self.url}/userinfo",
                "jwks_uri": f"{self.url}/keys",
            },
            "/token": {"access_token": "1", "id_token": jwt.encode(token, secrets.token_hex(32))},
            "/userinfo": claims,
        }.get(path)

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
