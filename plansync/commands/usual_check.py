"""The command that a project's own files say runs its tests."""

import glob
import os
import re

from plansync.core import files

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_NPMS_PLACEHOLDER = "no test specified"
_PYTEST_FILES = ("pytest.ini", "conftest.py", "test*.py", "test*/test*.py", "test*/*/test*.py")


def usual_check(root: str) -> str | None:
    def has(name: str, words: str = "") -> bool:
        data = files.read(os.path.join(root, name))
        return data is not None and bool(re.search(words.encode(), data, re.MULTILINE))

    if any(has(name, r"^test\s*:(?!=)") for name in _MAKEFILES):
        return "make test"
    if has("package.json", r'"test"\s*:\s*"') and not has("package.json", _NPMS_PLACEHOLDER):
        return "npm test"
    if has("Cargo.toml"):
        return "cargo test"
    if has("go.mod"):
        return "go test ./..."
    has_tests = any(glob.glob(pattern, root_dir=root) for pattern in _PYTEST_FILES)
    if has_tests or has("pyproject.toml", r"^\[tool\.pytest"):
        return "uv run pytest" if has("uv.lock") else "pytest"
    return None
