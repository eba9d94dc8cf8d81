"""A worktree has what the checkout has, and its check sees the worktree's code."""

import os
import subprocess
import sys

import pytest

from tests.work.support import HONEST, SUCCESS

pytestmark = pytest.mark.posix


@pytest.fixture
def editable(shop):
    """As an installer leaves it. `make test-installs` tries the real ones."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop / ".venv"], check=True)
    (site,) = shop.root.glob(".venv/lib/*/site-packages")
    shop.write(site / "shop.pth", f"{shop.root}/src\n").write(site / "tool.py", "import shop\n")
    shop.write(".venv/bin/tool", f"#!{shop.root}/.venv/bin/python\nimport tool\n")
    (shop / ".venv/bin/tool").chmod(0o755)
    return shop.write("src/shop.py", "").write(".gitignore", ".venv/\n__pycache__/\n")


@pytest.mark.parametrize("check", [".venv/bin/tool", "tool"])
def test_an_editable_install_sees_the_change(editable, monkeypatch, check):
    monkeypatch.setenv("PATH", str(editable / ".venv/bin"), prepend=os.pathsep)
    editable.set_up("a", check=check)
    break_it_once = '[ "$PLANSYNC_ATTEMPT" = 2 ] || echo "(" > src/shop.py'
    install = "touch .venv/lib/python3*/site-packages/tool.pth $(dirname $(command -v tool))/new"
    editable.work(f"{break_it_once}; {install}; {HONEST}")

    assert "SyntaxError" in editable.errors()[0]
    assert not (editable / ".venv/bin/new").exists()


def test_a_workspaces_link_leads_to_the_worktrees_package(shop):
    shop.write("packages/a/index.js", "old").write(".gitignore", "node_modules\n")
    (shop / "node_modules").mkdir()
    (shop / "node_modules/a").symlink_to(shop / "packages/a")
    shop.set_up("a", check="grep -q old node_modules/a/index.js")
    shop.work(f"echo new > packages/a/index.js; {SUCCESS}", code=3)
    assert shop.read("packages/a/index.js") == "old"


def test_a_check_that_names_the_checkout_is_refused(shop):
    shop.set_up("a", check=f"cd {shop.root} && true")
    assert "not the change" in shop.run("work", "--command", "true", code=2)


def test_a_submodule_is_there_without_its_remote(shop):
    library = shop.outside.write("code", "x")
    library.start_repository()
    shop.set_up("a", check="cat vendor/code")
    shop.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendor"
    )
    shop.commit()
    os.rename(library / ".git", library / "away")

    shop.work(f"cp vendor/code a && {SUCCESS}")
    assert shop.read("a") == "x"


def test_an_included_file_is_there_and_never_lands(shop):
    shop.write(".gitignore", ".env\n").write(".worktreeinclude", ".env\n").write(".env", "A=b\n")
    shop.set_up("a", check="test -e .env").work(f"git add -f .env && {HONEST}")
    assert ".env" not in shop.tracked()


def test_each_worker_has_its_own_ports_and_each_setup_its_teardown(shop):
    note = 'echo "$PLANSYNC_WORKER $PLANSYNC_PORT $PLANSYNC_CHECKOUT" >> "$OUT/{}"'
    work = f"setup = '{note.format('up')}'\nteardown = '{note.format('down')}'"
    shop.set_up("a", "b", work=work, settings='order = "any"').work(HONEST, "-j", "2")

    up, down = (sorted(shop.outside.read(name).splitlines()) for name in ("up", "down"))
    assert up == down
    workers, ports, checkouts = zip(*map(str.split, sorted(set(up))), strict=True)
    assert workers == ("0", "1", "2")
    assert [int(port) - int(ports[0]) for port in ports] == [0, 10, 20]
    assert set(checkouts) == {str(shop.root)}
