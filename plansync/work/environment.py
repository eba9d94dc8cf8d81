"""Making the user's Python and Node environments see a worktree's code, and not the checkout's.

A virtual environment gets a stand-in that borrows its packages. Whatever is installed in a worktree
goes into that stand-in, so the user's own never changes.
"""

import glob
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit
from urllib.request import url2pathname

from plansync.core import files, processes
from plansync.work.run import Run

_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_MARK_OF_A_VENV = "pyvenv.cfg"
# The files by which an editable install points at its source.
_POINTERS = ("*.pth", "__editable__*.py", "_*editable*.py")
_BUILT = (".py", ".so", ".pyd")
_LONGEST_SCRIPT = 100_000
_PRINT_THE_PATH = "import json, sys; print(json.dumps(sys.path))"
_SECONDS_TO_ASK = 60


class Environment:
    """It looks at the checkout once. Threads share it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._top = run.checkout.top
        self._path_of_the_checkout = re.compile(_as_a_path(self._top))

    def names_the_checkout(self, command: str) -> bool:
        return bool(self._path_of_the_checkout.search(command))

    def variables(self, top: str) -> dict[str, str]:
        """For a command in the worktree at `top`."""
        variables = {"PATH": self._list_for(top, os.environ.get("PATH", ""))}
        if active := self._active:
            scripts = os.path.join(self._stand_in_of(active, top), _SCRIPTS)
            variables["VIRTUAL_ENV"] = self._stand_in_of(active, top)
            if scripts not in variables["PATH"].split(os.pathsep):
                variables["PATH"] = scripts + os.pathsep + variables["PATH"]
        sources = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), *self._sources]))
        if sources:
            variables["PYTHONPATH"] = self._list_for(top, sources)
        if "UV_PROJECT_ENVIRONMENT" in os.environ:
            variables["UV_PROJECT_ENVIRONMENT"] = variables.get("VIRTUAL_ENV", ".venv")
        return variables

    def lend_python(self, top: str) -> None:
        for venv in self._venvs:
            self._make_a_stand_in(venv, top)
        for path in self._built_by_an_install:
            target = os.path.join(top, path)
            if os.path.isdir(os.path.dirname(target)) and not os.path.lexists(target):
                shutil.copy2(os.path.join(self._top, path), target)

    def lend_node_modules(self, top: str) -> None:
        """They are copied, because Node follows a link back to the checkout's own packages."""
        for path in self._node_modules:
            target = os.path.join(top, path)
            if os.path.lexists(target) or not os.path.isdir(os.path.dirname(target)):
                continue
            shutil.copytree(os.path.join(self._top, path), target, symlinks=True)
            for name in glob.glob("*", root_dir=target) + glob.glob("@*/*", root_dir=target):
                self._repoint(os.path.join(target, name), top)

    def _repoint(self, link: str, top: str) -> None:
        if os.path.islink(link) and self.names_the_checkout(destination := os.readlink(link)):
            os.unlink(link)
            os.symlink(self._for(top, destination), link, target_is_directory=True)

    # What the checkout has.

    @cached_property
    def _untracked(self) -> list[str]:
        """A folder stands for all that is in it."""
        git = self._run.git_in(self._top, self._top)
        return [path.rstrip("/") for path in git.files("--others", "--directory", under=[""])]

    @cached_property
    def _node_modules(self) -> list[str]:
        return [path for path in self._untracked if os.path.basename(path) == "node_modules"]

    @cached_property
    def _active(self) -> str | None:
        """The virtual environment that `poetry run` or `uv run` would take."""
        root = self._run.layout.root
        venv = os.environ.get("VIRTUAL_ENV") or os.environ.get("UV_PROJECT_ENVIRONMENT")
        if not venv and os.path.exists(os.path.join(root, "poetry.lock")):
            venv = self._last_line_of(["poetry", "env", "info", "--path"])
        venv = venv and os.path.join(root, venv)
        return os.path.realpath(venv) if venv and _is_a_venv(venv) else None

    @cached_property
    def _venvs(self) -> list[str]:
        inside = [os.path.normpath(os.path.join(self._top, path)) for path in self._untracked]
        on_the_path = [os.path.realpath(os.path.dirname(folder)) for folder in os.get_exec_path()]
        ours = [venv for venv in filter(_is_a_venv, on_the_path) if self._is_editable_in(venv)]
        venvs = [self._active, *filter(_is_a_venv, inside), *ours]
        return list(dict.fromkeys(filter(None, venvs)))

    def _is_editable_in(self, venv: str) -> bool:
        pointers = [path for site in _sites_of(venv) for path in _pointers_in(site)]
        return any(self.names_the_checkout(_text_of(path)) for path in pointers)

    @cached_property
    def _installs(self) -> list[tuple[str, bool]]:
        """Each source folder in the checkout that is installed, and whether a stand-in moves it."""
        in_venvs = [site for venv in self._venvs for site in _sites_of(venv)]
        found = []
        for site in dict.fromkeys(in_venvs + self._python_path()):
            for project, is_editable in _projects_installed_in(site):
                if self.names_the_checkout(project):
                    source = os.path.join(project, "src")
                    # On Windows, a script is a program with its interpreter's path inside.
                    is_moved = is_editable and site in in_venvs and os.name != "nt"
                    found.append((source if os.path.isdir(source) else project, is_moved))
        return found

    @property
    def _sources(self) -> list[str]:
        return list(dict.fromkeys(source for source, is_moved in self._installs if not is_moved))

    def _python_path(self) -> list[str]:
        """Of a Python that may have no virtual environment, such as conda's."""
        python = shutil.which("python") or shutil.which("python3")
        projects = ("pyproject.toml", "setup.py")
        if python and any(map(self._run.layout.exists, projects)):
            with suppress(ValueError):
                return list(json.loads(self._last_line_of([python, "-c", _PRINT_THE_PATH])))
        return []

    @cached_property
    def _built_by_an_install(self) -> list[str]:
        """Such as `_version.py`, or a compiled extension."""
        if not self._installs:
            return []
        built = [path for path in self._untracked if path.endswith(_BUILT)]
        return sorted(self._run.git_in(self._top, self._top).ignored(built))

    def _last_line_of(self, command: list[str]) -> str:
        ended = processes.run(command, self._run.layout.root, {}, _SECONDS_TO_ASK)
        return ended.output.strip().rpartition("\n")[2] if ended.exit_code == 0 else ""

    # The same for a worktree.

    def _stand_in_of(self, venv: str, top: str) -> str:
        if files.is_inside(self._top, venv):
            return os.path.join(top, os.path.relpath(venv, self._top))
        return os.path.join(f"{top}.env", str(self._venvs.index(venv)))

    def _for(self, top: str, text: str) -> str:
        """With each path of the checkout, or of an environment, as it is for that worktree."""
        places = {venv: self._stand_in_of(venv, top) for venv in self._venvs} | {self._top: top}
        paths = "|".join(map(_as_a_path, places))
        return re.sub(paths, lambda path: places[path.group()], text)

    def _list_for(self, top: str, paths: str) -> str:
        """A folder that the worktree lacks, such as one with the user's own tools, stays."""
        moved = []
        for path in paths.split(os.pathsep):
            there = self._for(top, os.path.realpath(path)) if os.path.isabs(path) else path
            has_moved = there != os.path.realpath(path) and os.path.isdir(there)
            moved.append(there if has_moved else path)
        return os.pathsep.join(moved)

    def _make_a_stand_in(self, venv: str, top: str) -> None:
        stand_in = self._stand_in_of(venv, top)
        shutil.rmtree(stand_in, ignore_errors=True)
        os.makedirs(os.path.join(stand_in, _SCRIPTS))
        shutil.copy(os.path.join(venv, _MARK_OF_A_VENV), stand_in)
        files.create(os.path.join(stand_in, ".gitignore"), b"*\n")
        for name in files.names(os.path.join(venv, _SCRIPTS)):
            self._lend_script(os.path.join(venv, _SCRIPTS, name), top)
        for site in _sites_of(venv):
            own_site = self._for(top, site)
            os.makedirs(own_site)
            # Python reads these by name, and the others may import from that folder.
            files.create(os.path.join(own_site, "!borrowed.pth"), os.fsencode(site))
            for pointer in _pointers_in(site):
                self._copy_for(top, pointer)

    def _lend_script(self, script: str, top: str) -> None:
        if not os.path.isfile(script):
            return
        is_text = not os.path.islink(script) and os.path.getsize(script) < _LONGEST_SCRIPT
        if is_text and "\0" not in _text_of(script):
            self._copy_for(top, script)
        elif os.name == "nt":
            shutil.copy(script, self._for(top, script))
        else:
            os.symlink(os.path.realpath(script), self._for(top, script))

    def _copy_for(self, top: str, path: str) -> None:
        copy = self._for(top, path)
        files.create(copy, os.fsencode(self._for(top, _text_of(path))))
        shutil.copymode(path, copy)


def _as_a_path(folder: str) -> str:
    return re.escape(folder) + r"(?![\w.-])"


def _text_of(path: str) -> str:
    return os.fsdecode(files.read(path) or b"")


def _is_a_venv(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, _MARK_OF_A_VENV))


def _sites_of(venv: str) -> list[str]:
    sites = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"
    return _paths_in(venv, sites)


def _pointers_in(site: str) -> list[str]:
    return sorted({path for names in _POINTERS for path in _paths_in(site, names)})


def _paths_in(folder: str, names: str) -> list[str]:
    return [os.path.join(folder, name) for name in glob.glob(names, root_dir=folder)]


def _projects_installed_in(site: str) -> Iterator[tuple[str, bool]]:
    """Each one's folder, and whether it is editable. Installers note both, by PEP 610."""
    for path in _paths_in(site, "*.dist-info/direct_url.json"):
        with suppress(ValueError, KeyError):
            origin = json.loads(_text_of(path))
            folder = os.path.realpath(url2pathname(urlsplit(origin["url"]).path))
            yield folder, bool(origin["dir_info"].get("editable"))
