from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest


def ask(address, path="", body=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc)
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    target = path if path.startswith("/") else url.path + path
    connection.request("POST" if body else "GET", target, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_it_answers_only_its_own_page(shop, board):
    shop.set_up("a")
    address = board()
    tick = "action=done&task=a"

    assert ask(address)[0] == 200
    for path in ("/", "/wrong/", "/wrong/version", "/wrong/static/board.js", "/%C3%A9/"):
        assert ask(address, path)[0] == 403
    assert ask(address, "act", tick, Host="example.invalid")[0] == 403
    assert ask(address, "act", tick, Origin="http://example.invalid")[0] == 403
    assert ask(address, "act", tick, Origin="null")[0] == 403
    assert shop.states() == ["ready"]
    assert ask(address, "act", tick)[0] == 200
    assert shop.states() == ["done"]


@pytest.mark.posix
def test_it_listens_on_loopback_only_and_says_if_its_port_is_taken(shop, board):
    shop.set_up("a")
    port = urlsplit(board()).port
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]

    assert {each.laddr.ip for each in sockets if each.laddr.port == port} == {"127.0.0.1"}
    assert "--port 0" in shop.run("board", "--no-open", "--port", str(port), code=2)


@pytest.mark.parametrize("screen", ["", "?screen=plan", "?screen=night", "?task=1"])
def test_what_people_and_agents_write_stays_text(shop, board, screen):
    shop.set_up("Task 1: Show `<script>` tags").apply("1", "blocked", error="<img src=x>")
    status, page = ask(board(), screen)

    assert status == 200 and "&lt;script&gt;" in page
    assert "<script>" not in page and "<img" not in page


def test_a_refusal_is_the_commands_own(shop, board):
    shop.set_up("a")
    address = board()
    status, answer = ask(address, "act", "action=approve&task=a")

    assert status == 409 and "has no change that waits for review" in answer
    assert "nothing" in ask(address, "?task=nothing")[1]
    assert ask(address, "act", "action=other")[0] == 400
