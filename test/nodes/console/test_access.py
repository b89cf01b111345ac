"""Who the console lets in. The server is on loopback throughout, also where it asks for a token."""

import http.client
import socket
import ssl
import subprocess

import pytest

from robot_io import InputError
from robot_io.launch_args.arguments import parse_arguments
from robot_io.launch_args.console_address import ConsoleAddress, choose_address, token_for
from robot_io.nodes.console.access import refusal
from robot_io.nodes.console.server import ConsoleServer
from robot_io.nodes.console.state import ConsoleState

LOCAL = ConsoleAddress("127.0.0.1", 80)
OPEN = ConsoleAddress("0.0.0.0", 80, "secret")


@pytest.mark.parametrize(
    ("address", "hosts", "origins", "query", "words"),
    [
        (LOCAL, ["localhost:9"], ["http://localhost:9"], "", ""),
        (LOCAL, ["[::1]:80"], [], "", ""),
        (LOCAL, ["site.example"], ["http://site.example"], "", "this name"),
        (LOCAL, ["localhost.site.example"], [], None, "this name"),
        (LOCAL, ["192.0.2.1"], [], "", "this name"),
        (LOCAL, [], [], "", "this name"),
        (LOCAL, ["localhost", "localhost"], [], "", "this name"),
        (LOCAL, ["localhost:9"], ["http://localhost:8"], "", "another origin"),
        (LOCAL, ["localhost:9"], ["null"], "", "another origin"),
        (OPEN, ["192.0.2.1"], ["http://192.0.2.1"], "token=secret", ""),
        (OPEN, [f"{socket.gethostname()}.local"], [], "token=secret", ""),
        (OPEN, ["site.example"], [], "token=secret", "this name"),
        (OPEN, ["192.0.2.1"], ["http://site.example"], "token=secret", "another origin"),
        (OPEN, ["localhost"], [], "", "token"),
        (OPEN, ["192.0.2.1"], [], "token=s%C3%A9cret", "token"),
    ],
)
def test_host_origin_and_token(address, hosts, origins, query, words):
    reason = refusal(address, hosts, origins, query)
    assert words in reason and bool(reason) == bool(words)


def test_only_beyond_loopback_is_there_a_token_and_it_is_new_each_time():
    assert not any(map(token_for, ("127.0.0.1", "localhost", "::1")))
    tokens = {token_for(host) for host in ("0.0.0.0", "::", "192.0.2.1", "robot")}
    assert len(tokens) == 4 and min(map(len, tokens)) >= 32
    assert choose_address("on", "", "").host == "127.0.0.1"


def test_the_users_certificate_and_the_token(tmp_path):
    cert = str(tmp_path / "cert.pem")
    key = str(tmp_path / "key.pem")
    command = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*command.split(), "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    with pytest.raises(InputError, match="console_key names the key"):
        choose_address("0", cert, "")
    port = choose_address("0", cert, key).port
    server = ConsoleServer(ConsoleAddress("127.0.0.1", port, "secret", cert, key), ConsoleState({}))

    def status(path):
        trust = ssl.create_default_context(cafile=cert)
        client = http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=30)
        client.request("GET", path)
        return client.getresponse().status

    paths = ("/?token=secret", "/main.js", "/", "/index.html", "/socket", "/ping", "/scene")
    assert list(map(status, paths)) == [200, 200, 403, 403, 403, 403, 403]
    paths = ("/ping", "/../node.py", "/episode")
    assert [status(f"{path}?token=secret") for path in paths] == [200, 404, 404]
    with pytest.raises(InputError, match=r"can't listen.*in use"):
        choose_address(str(port), "", "")
    server.close()


@pytest.mark.parametrize("text", ["70000", "http://a:1", "a b:1", "-1"])
def test_a_wrong_address_is_explained(text):
    with pytest.raises(InputError, match="give off, on, a port"):
        parse_arguments({"station": "so101", "console": text})
