"""Which files judge a change: the tests, and what runs them."""

import json
import posixpath
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pathspec import GitIgnoreSpec

from plansync.commands.verify import Command
from plansync.core.git import Repository
from plansync.work.entries import Difference


def _patterns(words: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(words.split())


_TESTS = _patterns("""
    test/ tests/ __tests__/ /spec/ e2e/ testdata/ __snapshots__/ __mocks__/ *.Tests/ test_*
    test-* test.* tests.* *_test.* *_tests.* *-test.* *.test.* *.spec.* *_spec.* *Test.java
    *Tests.java *Test.kt *Test.php *Tests.cs *Tests.swift *.snap *.bats *.feature
""")
# Even a new one of these changes how the tests that were there are run.
_RUNNERS = _patterns("""
    Makefile makefile GNUmakefile *.mk justfile Justfile Taskfile.y*ml Rakefile conftest.py
    pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc
    sitecustomize.py usercustomize.py /pytest.py /pytest/ /unittest.py /unittest/ /src/pytest.py
    /src/pytest/ **/test*/**/__init__.py **/*.dist-info/ **/*.egg-info/ ruff.toml .ruff.toml
    mypy.ini .mypy.ini .flake8 .pre-commit-config.yaml jest.config.* vitest.config.*
    vitest.workspace.* playwright.config.* .mocharc* .nycrc* .npmrc eslint.config.* .eslintrc*
    .rspec phpunit.xml* .cargo/ .config/nextest.toml .golangci.y*ml
""")
# The parts of other files that decide how tests run.
_SETTINGS_IN = {
    "pyproject.toml": "tool.pytest tool.coverage tool.tox tool.ruff tool.mypy project.entry-points",
    "package.json": "scripts jest mocha ava c8 nyc",
    "Cargo.toml": "test lib package.autotests workspace.default-members workspace.exclude",
}
_SECTION_OF_SETUP_CFG = re.compile(
    r"^\[(?:tool:pytest|coverage:|flake8|mypy).*?(?=^\[|\Z)", re.S | re.M
)
_WORD = re.compile(r"[\w./@+-]+")


def is_a_test(path: str) -> bool:
    return _TESTS.match_file(path)


class Protection:
    """Paths are from the top of the repository."""

    def __init__(
        self, git: Repository, patterns: Sequence[str], checks: list[Command], task_text: str
    ) -> None:
        self._git = git
        self._own_patterns = GitIgnoreSpec.from_lines(patterns)
        lines = [check if isinstance(check, str) else " ".join(check) for check in checks]
        self._in_the_checks = _paths_named_in(" ".join(lines))
        for line in lines:  # A test that a task only runs is not one that it asks to change.
            task_text = task_text.replace(f"`{line}`", "").replace(f">{line}<", "")
        # The word "test" does not name the file `script/test`.
        named = {*_paths_named_in(task_text), *task_text.split("`")[1::2]}
        self._in_the_task = {
            word for word in named if "." in word or "/" in word or word[:1].isupper()
        }

    def covers(self, path: str, difference: Difference) -> bool:
        name = path.removeprefix(self._git.prefix)
        is_protected = is_a_test(name) or self.runs_tests(path, difference)
        return is_protected and not self._is_named_by_the_task(name)

    def is_an_edit(self, path: str, difference: Difference) -> bool:
        """A new test is none."""
        return difference.old.exists or self.runs_tests(path, difference)

    def runs_tests(self, path: str, difference: Difference) -> bool:
        name = path.removeprefix(self._git.prefix)
        if _RUNNERS.match_file(name) or self._own_patterns.match_file(name):
            return True
        if name in self._in_the_checks and difference.old.exists:
            return _is_a_script(name, difference)
        file_name = posixpath.basename(name)
        if file_name not in (*_SETTINGS_IN, "setup.cfg"):
            return False
        old, new = self._git.blobs([difference.old.object_id, difference.new.object_id])
        return _test_settings(file_name, old) != _test_settings(file_name, new)

    def is_needed_by_a_check(self, path: str) -> bool:
        return path.removeprefix(self._git.prefix) in self._in_the_checks

    def _is_named_by_the_task(self, name: str) -> bool:
        return any(name == word or name.endswith(f"/{word}") for word in self._in_the_task)


def _paths_named_in(text: str) -> set[str]:
    return {posixpath.normpath(word.rstrip(".")) for word in _WORD.findall(text)}


def _is_a_script(name: str, difference: Difference) -> bool:
    """A check also names the files that it looks at, as `mypy shop.py` does."""
    is_executable = difference.old.mode == "100755"
    is_for_checking = re.search(r"check|verify|lint|test|\bci\b|scripts?/", name, re.IGNORECASE)
    return is_executable or name.endswith((".sh", ".ps1", ".bat", ".cmd")) or bool(is_for_checking)


def _test_settings(file_name: str, content: bytes | None) -> object:
    text = (content or b"").decode("utf-8-sig", "replace")
    if file_name == "setup.cfg":
        return _SECTION_OF_SETUP_CFG.findall(text)
    with suppress(ValueError):
        settings = json.loads(text or "{}") if file_name.endswith(".json") else tomllib.loads(text)
        return [_value_at(settings, keys) for keys in _SETTINGS_IN[file_name].split()]
    return text


def _value_at(settings: Any, keys: str) -> object:
    for key in keys.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
