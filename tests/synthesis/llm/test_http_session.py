"""Proxies and certificates on the direct route, with servers on loopback."""

import asyncio
import os
import select
import shutil
import socket
import ssl
import subprocess
import threading
from base64 import b64encode
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from loopback import Http, Provider

from synthesis.core.models import ModelSpec
from synthesis.llm.http import proxy_for
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports.direct import DirectTransport

KEY = "sk-openai-0123456789abcdefghij"


@pytest.fixture(autouse=True)
def no_settings(provider, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    provider.models["m"] = lambda asked: "Hi"


def send(address):
    async def ask():
        transport = DirectTransport(ModelSpec(name="openai/m", api_base=address))
        try:
            await transport.prepare()
            return (await transport.send([{"role": "user", "content": "Hello"}], {}, 30)).text
        finally:
            await transport.close()

    return asyncio.run(ask())


@pytest.fixture
def https_url(provider, tmp_path):
    """Has the provider speak TLS, with a certificate of its own in own.pem."""
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout own.key -out own.pem"
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("own.pem", "own.key")
    provider._server.socket = context.wrap_socket(provider._server.socket, server_side=True)
    return provider.url.replace("http", "https")


@pytest.fixture
def tunnel(provider):
    """A proxy that joins every CONNECT to the provider, or refuses one with no password."""

    class Handler(StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
            server.heads.append(head)
            if b64encode(b"me:open sesame").decode() not in head:
                self.wfile.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
                return
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(provider._server.server_address) as far:
                other = {far: self.connection, self.connection: far}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[end].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.heads, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_certificate_is_trusted_only_when_it_is_named(provider, https_url, monkeypatch):
    for file in ("", "absent.pem"):
        monkeypatch.setenv("SSL_CERT_FILE", file)
        with pytest.raises(AttemptError, match="CERTIFICATE_VERIFY_FAILED"):
            send(https_url)
    monkeypatch.setenv("SSL_CERT_FILE", "own.key")
    with pytest.raises(AttemptError, match="holds no certificate"):
        send(https_url)
    assert provider.requests == []
    monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
    assert send(https_url) == "Hi"


def test_a_folder_of_certificates_is_trusted(https_url, monkeypatch, tmp_path):
    subprocess.run(["openssl", "rehash", "."], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert send(https_url) == "Hi"


def test_https_goes_through_a_proxy_that_does_not_see_the_key(
    provider, https_url, tunnel, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
    proxy = f"127.0.0.1:{tunnel.server_address[1]}"
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:open%20sesame@{proxy}")
    assert send(https_url) == "Hi"
    assert tunnel.heads[0].startswith(f"CONNECT {https_url.removeprefix('https://')} ")
    assert KEY not in tunnel.heads[0]
    assert "proxy-authorization" not in provider.requests[0].headers
    monkeypatch.setenv("HTTPS_PROXY", f"me:mistyped@{proxy}")
    with pytest.raises(AttemptError, match="407") as refused:
        send(https_url)
    assert "mistyped" not in str(refused.value)


def test_http_goes_through_a_proxy_unless_the_host_is_exempt(provider, monkeypatch):
    proxy = Provider()
    proxy.models["m"] = lambda asked: f"Proxied {asked.path}"
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert send(provider.url) == f"Proxied {provider.url}/chat/completions"
    monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.1")
    assert send(provider.url) == "Hi"
    proxy.close()


@pytest.mark.parametrize(
    ("exempt", "host", "is_proxied"),
    [
        ("*", "a.example", False),
        (".example", "a.example:8000", False),
        ("*.example", "a.example", False),
        ("a.example:8000", "a.example:8000", False),
        ("a.example", "data.example", True),
        ("::1", "[::1]:8000", False),
        ("127.0.0.0/24", "127.0.0.9", False),
        ("127.0.0.0/24", "127.0.1.9", True),
    ],
)
def test_the_forms_of_no_proxy(monkeypatch, exempt, host, is_proxied):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert proxy_for(f"https://{host}/v1") == ("http://127.0.0.1:1" if is_proxied else None)


def test_a_redirect_to_another_server_is_followed_without_the_key(provider):
    other = Provider()
    other.models["m"] = lambda asked: asked.headers.get("authorization", "No key")
    provider.models["m"] = lambda asked: Http(307, "", {"Location": other.url + asked.path})
    assert send(provider.url) == "No key"
    other.close()


@pytest.mark.parametrize(
    ("variable", "value", "problem"),
    [
        ("OPENAI_API_KEY", "sk-two\nlines", "Authorization is not one line"),
        ("OPENAI_API_KEY", "\u201csk-quoted\u201d", "Authorization is not one line of ASCII"),
        ("ALL_PROXY", "socks5://127.0.0.1:1", "the proxy"),
    ],
)
def test_a_setting_that_cannot_work_is_named(provider, monkeypatch, variable, value, problem):
    monkeypatch.setenv(variable, value)
    with pytest.raises(AttemptError, match=problem):
        send(provider.url)
    assert provider.requests == []
