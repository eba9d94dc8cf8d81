"""Running git. Paths in and out are relative to the project root, which may be a subfolder."""

import os
import subprocess
from collections.abc import Iterable, Sequence

from plansync.errors import StorageError, UsageError
from plansync.git.locate import checkout_of


class Repository:
    def __init__(self, root: str, top: str) -> None:
        self.root, self.top = root, top
        self.prefix = "" if root == top else os.path.relpath(root, top).replace(os.sep, "/") + "/"
        # A hook is given these relative to the top of the work tree, where we may not be.
        paths = {
            name: os.environ[name]
            for name in ("GIT_INDEX_FILE", "GIT_DIR", "GIT_WORK_TREE")
            if name in os.environ
        }
        self._environment = {
            **os.environ,
            **{name: os.path.join(top, path) for name, path in paths.items()},
        }
        self._environment["GIT_OPTIONAL_LOCKS"] = "0"

    @staticmethod
    def around(root: str) -> "Repository | None":
        checkout = checkout_of(root)
        return Repository(root, checkout.top) if checkout else None

    def run(self, *arguments: str, feed: bytes = b"", allow: Sequence[int] = ()) -> bytes:
        """Runs at the top of the work tree: with GIT_DIR set, git takes any other folder for the top."""
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.top,
                env=self._environment,
                input=feed,
                capture_output=True,
            )
        except FileNotFoundError:
            raise UsageError("git is needed for this, and is not on PATH.") from None
        if done.returncode and done.returncode not in allow:
            raise StorageError(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def text(self, *arguments: str, allow: Sequence[int] = ()) -> str:
        return os.fsdecode(self.run(*arguments, allow=allow)).rstrip("\r\n")

    def git_path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.top, self.text("rev-parse", "--git-path", name)))

    def commit(self, revision: str) -> str | None:
        return (
            self.text(
                "rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}", allow=[1]
            )
            or None
        )

    def files(self, *options: str, under: Iterable[str]) -> list[str]:
        """`git ls-files` for these folders and files."""
        paths = [f":(literal){self.prefix}{path}" if self.prefix + path else "." for path in under]
        listed = self.run("ls-files", "-z", *options, "--", *paths) if paths else b""
        return [os.fsdecode(name).removeprefix(self.prefix) for name in listed.split(b"\0") if name]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        names = b"".join(os.fsencode(self.prefix + path) + b"\0" for path in paths)
        # 128: a path lies beyond a symlink, where git cannot say.
        listed = self.run("check-ignore", "--no-index", "-z", "--stdin", feed=names, allow=[1, 128])
        return {os.fsdecode(name).removeprefix(self.prefix) for name in listed.split(b"\0") if name}

    def changes(self, base: str | None, *, staged: bool) -> dict[str, list[str | None]]:
        """Paths that differ from `base`, each with its old and its staged blob, where it has one."""
        base = base or self.text("hash-object", "-t", "tree", "--stdin")
        options = ["--raw", "-z", "--no-renames", "--no-abbrev", *(["--cached"] if staged else [])]
        fields = self.run("diff", "--no-relative", *options, base, "--").split(b"\0")
        changed = {}
        for entry, name in zip(fields[::2], map(os.fsdecode, fields[1::2]), strict=False):
            if name.startswith(self.prefix):
                blobs = entry.decode().split()[2:4]
                changed[name.removeprefix(self.prefix)] = [
                    blob if blob.strip("0") else None for blob in blobs
                ]
        return changed

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each object, such as `HEAD:PLAN.md`, in one call."""
        asked = [name if name and "\n" not in name else "0" * 40 for name in names]
        output = (
            self.run("cat-file", "--batch", feed=os.fsencode("\n".join(asked) + "\n"))
            if names
            else b""
        )
        found: list[bytes | None] = []
        at = 0
        for _ in names:
            header = output[at : output.index(b"\n", at)]
            at += len(header) + 1
            if header.endswith((b" missing", b" ambiguous", b" submodule")):
                found.append(None)
                continue
            _, kind, size = header.split()
            found.append(output[at : at + int(size)] if kind == b"blob" else None)
            at += int(size) + 1
        return found
