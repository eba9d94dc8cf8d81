"""Spec Kit: one task list for each feature, of which one is active."""

import json
import os

from plansync.frameworks.framework import Files, Framework, file_name_of, folder_of
from plansync.text import natural

_FEATURE_FILE = ".specify/feature.json"


class SpecKit(Framework):
    name = "Spec Kit"
    plans = ("specs/*/tasks.md",)

    def owns(self, path: str) -> bool:
        *outer, _, _ = f"/{path.lower()}".split("/")
        return outer[-1:] == ["specs"] and ".kiro" not in outer

    def in_order(self, paths: list[str], files: Files) -> list[str]:
        """After the active feature come the newest, since old ones tend to have leftovers."""
        newest_first = sorted(paths, key=natural, reverse=True)
        features = {_last_folder(folder_of(path)) for path in paths}
        for name in (os.environ.get("SPECIFY_FEATURE"), _feature_in_file(files), files.branch):
            if name and (active := _last_folder(name)) in features:
                return sorted(newest_first, key=lambda path: f"/{active}/" not in path)
        return newest_first


def _last_folder(path: str) -> str:
    return file_name_of(path.replace("\\", "/").rstrip("/"))


def _feature_in_file(files: Files) -> str | None:
    text = files.text(_FEATURE_FILE)
    if text is None:
        return None
    try:
        return str(json.loads(text)["feature_directory"])
    except (ValueError, KeyError, TypeError, RecursionError):
        files.warn(_FEATURE_FILE, "it is no JSON object with a feature_directory")
        return None
