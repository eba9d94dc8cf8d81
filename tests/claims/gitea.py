"""Pull requests on a real host. `make test-hosts` runs this, with Gitea on loopback."""

import base64
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from tests.work.support import HONEST, Workshop

LOGIN = "team:not-a-real-password"
NOBODY = 65534
SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


def ask(port, path, body=None, method=None):
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"http://127.0.0.1:{port}/api/v1{path}", data, method=method)
    request.add_header("Authorization", f"Basic {base64.b64encode(LOGIN.encode()).decode()}")
    request.add_header("Content-Type", "application/json")
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.loads(response.read() or "null")


def patiently(*arguments):
    """The server takes a moment to start, and to work out whether it can merge."""
    for _ in range(120):
        with suppress(OSError):
            return ask(*arguments)
        time.sleep(0.5)
    return ask(*arguments)


@pytest.fixture(scope="module")
def port():
    import pwd

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user = os.getuid() or NOBODY  # Gitea refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        program = shutil.copy(shutil.which("gitea"), folder)
        name = pwd.getpwuid(user).pw_name
        Path(folder, "app.ini").write_text(SETTINGS.format(user=name, folder=folder, port=port))
        for path in (folder, f"{folder}/app.ini"):
            os.chown(path, user, -1)
        gitea = [program, "-w", folder, "-c", f"{folder}/app.ini"]
        environment = {"HOME": folder, "USER": name, "PATH": "/usr/bin:/bin"}
        options = {"user": user, "env": environment, "cwd": folder, "stdout": subprocess.DEVNULL}
        account = ["--username=team", f"--password={LOGIN[5:]}", "--email=team@example.invalid"]
        subprocess.run([*gitea, "migrate"], check=True, **options)
        create = ["admin", "user", "create", *account, "--must-change-password=false"]
        subprocess.run([*gitea, *create], check=True, **options)
        with subprocess.Popen([*gitea, "web"], **options) as server:
            patiently(port, "/version")
            yield port
            server.terminate()


class Team:
    def __init__(self, port, folder, name, titles):
        self.port = port
        self.repository = f"/repos/team/{name}"
        ask(port, "/user/repos", {"name": name, "default_branch": "main"})
        url = f"http://{LOGIN}@127.0.0.1:{port}/team/{name}.git"
        opener = json.dumps([sys.executable, "-m", "tests.claims.gitea", str(port), name])
        work = f"open_pull_request = {opener}"
        seed = Workshop(folder / "seed").set_up(*titles, work=work, settings='order = "any"')
        seed.api().init(pull_requests=True, install_from="git+https://example.invalid/plansync")
        seed.commit()
        seed.git("push", "-q", url, "main")
        rule = {"rule_name": "main", "enable_push": False}
        ask(port, f"{self.repository}/branch_protections", rule)
        self.clones = [Workshop(folder / clone) for clone in ("first", "second")]
        for clone in self.clones:
            clone.git("clone", "-q", url, ".")

    def pulls(self):
        return ask(self.port, f"{self.repository}/pulls?state=open&limit=50")

    def merge(self, pull, how):
        body = {"Do": how, "delete_branch_after_merge": True}
        patiently(self.port, f"{self.repository}/pulls/{pull['number']}/merge", body)


@pytest.fixture(autouse=True)
def _variables(tmp_path, monkeypatch):
    monkeypatch.setenv("OUT", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def test_ten_neighbours_from_two_clones_merge_in_any_order(port, tmp_path):
    titles = [f"part{number}" for number in range(10)]
    team = Team(port, tmp_path, "ten", titles)
    agent = f'echo "$PLANSYNC_TITLE" >> "$OUT/calls"; {HONEST}'
    for runner in [clone.begin(agent, "--pull-requests") for clone in team.clones]:
        output = runner.communicate()
        assert runner.returncode == 3 and "proposed" in output[0], output
    assert sorted((tmp_path / "calls").read_text().split()) == titles

    chance = random.Random(1)
    for pull in chance.sample(team.pulls(), 10):
        team.merge(pull, chance.choice(["merge", "squash", "rebase"]))
    first, second = team.clones
    second.work("exit 1", "--pull-requests")

    workflow = yaml.safe_load(first.read(".github/workflows/plansync.yml"))
    variables = "set -e; gh() { :; }; PROJECT=. GITHUB_REF=refs/heads/main GITHUB_REF_NAME=main"
    first.shell(f"{variables}\n{workflow['jobs']['sync']['steps'][-1]['run']}")
    rolling = {"head": "plansync/sync", "base": "main", "title": "Sync the plans"}
    team.merge(ask(port, f"{team.repository}/pulls", rolling), "squash")
    second.git("pull", "-q")
    assert second.read().count("[x]") == 10
    assert second.api().check(strict=True) == []


def test_one_that_is_closed_unmerged_needs_a_person(port, tmp_path):
    team = Team(port, tmp_path, "closed", ["a"])
    first, second = team.clones
    assert "--pull-requests" in first.work(HONEST, "--push", code=3)[-1]["message"]
    first.work("exit 1", "--pull-requests", code=3)
    (pull,) = team.pulls()
    ask(port, f"{team.repository}/pulls/{pull['number']}", {"state": "closed"}, "PATCH")
    ask(port, f"{team.repository}/branches/{pull['head']['ref']}", method="DELETE")

    *_, ending = second.work("exit 1", "--pull-requests", code=3)
    assert "deleted unmerged" in ending["needs_person"][0]["reason"]


if __name__ == "__main__":  # As `open_pull_request`.
    pull = {"head": os.environ["PLANSYNC_BRANCH"], "title": os.environ["PLANSYNC_TITLE"]}
    pull |= {"base": "main", "body": sys.stdin.read()}
    print(ask(sys.argv[1], f"/repos/team/{sys.argv[2]}/pulls", pull)["html_url"])
