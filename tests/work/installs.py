"""The check sees the change under real installers. `make test-installs` runs this.

It needs a package index, and npm.
"""

import json
import os
import subprocess
import sys

import pytest

from tests.work.support import SUCCESS

BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "flit_core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
}
TEST = "import shop\n\n\ndef test_total():\n    assert shop.TOTAL == 3\n"


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    venv = tmp_path_factory.mktemp("tools")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", "uv", "poetry"], check=True)
    links = tmp_path_factory.mktemp("bin")
    for name in ("uv", "poetry"):
        (links / name).symlink_to(venv / "bin" / name)
    return links


@pytest.fixture
def project(shop, tools, monkeypatch):
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)

    def make(backend, source="src/"):
        about = 'name = "shop"\nversion = "1"\ndescription = ""\nrequires-python = ">=3.11"'
        build = f'requires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"'
        needs = 'dependencies = ["pytest"]'
        shop.write("pyproject.toml", f"[project]\n{about}\n{needs}\n[build-system]\n{build}\n")
        shop.write(f"{source}shop/__init__.py", "TOTAL = 3\n").write("tests/test_shop.py", TEST)
        return shop.write(".gitignore", ".venv\n__pycache__\n*.egg-info\nbuild\n")

    return make


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: path.read_bytes() for path in paths}


def assert_the_check_sees_the_change(shop, check, environment, code, *, right, wrong):
    """A wrong change is caught, and then a right one that needs the new code lands."""
    before = contents(environment)
    script = f'if [ "$PLANSYNC_ATTEMPT" = 1 ]; then echo "{wrong}" > {code}; else {right}; fi'
    shop.set_up("a", check=check).work(f"{script}; {SUCCESS}")

    assert len(shop.errors()) == 1
    assert shop.grades() == ["proved"]
    assert contents(environment) == before


def assert_python_sees_the_change(shop, check, environment, source="src/"):
    code = f"{source}shop/__init__.py"
    right = f"echo 'NEW = 1' >> {code}; echo 'from shop import NEW' > tests/test_new.py"
    right += f"; {check} || exit"
    assert_the_check_sees_the_change(shop, check, environment, code, right=right, wrong="TOTAL = 4")


@pytest.mark.parametrize(
    ("backend", "source", "how"),
    [
        ("setuptools", "src/", "-e ."),
        ("setuptools", "", "-e ."),
        ("setuptools", "src/", "."),
        ("hatchling", "src/", "-e ."),
        ("flit_core", "src/", "-e ."),
    ],
)
def test_pip(project, backend, source, how):
    shop = project(backend, source)
    shop.shell(f"python -m venv .venv && .venv/bin/pip install -q {how}")
    assert_python_sees_the_change(shop, ".venv/bin/pytest", shop / ".venv", source)


def test_pip_in_an_active_environment_elsewhere(project, monkeypatch):
    shop = project("setuptools")
    venv = shop.outside / "venv"
    shop.shell(f"python -m venv {venv} && {venv}/bin/pip install -q -e .")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    monkeypatch.setenv("PATH", str(venv / "bin"), prepend=os.pathsep)
    assert_python_sees_the_change(shop, "pytest", venv)


@pytest.mark.parametrize("check", ["uv run pytest", "uv run --no-sync pytest", ".venv/bin/pytest"])
def test_uv(project, check):
    shop = project("hatchling")
    shop.shell("uv sync -q")
    assert_python_sees_the_change(shop, check, shop / ".venv")


@pytest.mark.parametrize("is_in_the_project", ["true", "false"])
def test_poetry(project, monkeypatch, is_in_the_project):
    monkeypatch.setenv("POETRY_VIRTUALENVS_IN_PROJECT", is_in_the_project)
    shop = project("poetry-core")
    shop.replace('dependencies = ["pytest"]', "", "pyproject.toml")
    shop.shell("poetry install -q && poetry run pip install -q pytest")
    venv = shop / shop.shell("poetry env info --path").strip()
    assert_python_sees_the_change(shop, "poetry run pytest", venv)


def test_npm_workspaces(shop):
    root = {"private": True, "workspaces": ["packages/*"], "scripts": {"test": "node --test"}}
    shop.write("package.json", json.dumps(root)).write(".gitignore", "node_modules\n")
    shop.write("packages/shop/package.json", '{"name": "@our/shop", "version": "1.0.0"}')
    code = "packages/shop/index.js"
    shop.write(code, "exports.total = 3\n")
    shop.write("test/a.js", "require('assert').equal(require('@our/shop').total, 3)\n")
    shop.shell("npm install --no-audit --no-fund --loglevel error")

    right = (
        f"""echo 'exports.add = () => 1' >> {code}; echo "require('@our/shop').add()" > test/b.js"""
    )
    assert_the_check_sees_the_change(
        shop, "npm test", shop / "node_modules", code, right=right, wrong="exports.total = 4"
    )
