"""OpenSpec: task lists for each change, which is archived under its date."""

from plansync.frameworks.framework import Archive, Framework, folder_of

_CHANGES = "openspec/changes/"


class OpenSpec(Framework):
    name = "OpenSpec"
    plans = (f"{_CHANGES}*/tasks.md", f"{_CHANGES}*/*/**/tasks.md")
    archive = Archive(
        folder=f"{_CHANGES}archive/",
        plans="*/**/tasks.md",
        added=r"archive/(?:\d{4}-\d\d-\d\d-)?",
    )
    homes = (_CHANGES,)

    def plan_name(self, path: str) -> str | None:
        """`add-cart/server/tasks.md` is called `add-cart-server`."""
        _, _, folders = folder_of(path.lower()).partition(_CHANGES)
        if not path.lower().endswith("/tasks.md"):
            return None
        return folders.removeprefix("archive/")
