"""The project's plans as they are on disk now. Every file is read; only parsing is cached, by content."""

import os
from collections.abc import Iterable
from functools import cache as memoise

from plansync.config import Config
from plansync.errors import InvalidInput, PlansyncError, StorageError, UsageError, explain
from plansync.plans import discover
from plansync.plans.discover import Place
from plansync.plans.model import MAX_PLAN, Plan
from plansync.storage import files
from plansync.storage.cache import Cache
from plansync.storage.layout import Layout
from plansync.text import digest, nearest, one_line


class Parser:
    """Parses each version of a plan once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._seen: dict[str, Plan] = {}
        self._unsaved: dict[str, Plan] = {}

    def plan(self, path: str, data: bytes, slot: str = "") -> Plan:
        """`slot` keeps another version of the file, such as git's, from displacing the current one."""
        for name in dict.fromkeys((digest(path), digest(path) + slot)):
            if name in self._seen and self._seen[name].data == data:
                return self._seen[name]
            stored = self._cache.get(f"plans/{name}")
            if stored and stored.startswith(mark := b"named " + digest(data, 32).encode()):
                self._seen[name] = Plan.unpack(path, data, stored[len(mark) :])
                return self._seen[name]
        from plansync.plans.parse import parse

        plan = parse(path, data)
        self.remember(plan, slot)
        return plan

    def remember(self, plan: Plan, slot: str = "") -> None:
        self._seen[digest(plan.path) + slot] = self._unsaved[digest(plan.path) + slot] = plan

    def save(self) -> None:
        while self._unsaved:
            name, plan = self._unsaved.popitem()
            self._cache.put(
                f"plans/{name}", b"named " + digest(plan.data, 32).encode() + plan.pack()
            )


class Catalog:
    def __init__(
        self, layout: Layout, config: Config, parser: Parser, adopted: Iterable[str]
    ) -> None:
        self._layout, self._parser = layout, parser
        self._list = memoise(self._entries)
        self._links: set[str] = set()
        self.plans: dict[str, Plan] = {}
        self.unreadable: dict[str, PlansyncError] = {}
        self._real: dict[str, str] = {}
        found = discover.find(self._list, config)
        self._discovered = set(found)
        if adopted := [
            path for path in adopted if path not in self._discovered and self._is_plan_file(path)
        ]:
            found = discover.find(self._list, config, adopted)
        # Where a link and its target are both plans, the target stands for both.
        for path in sorted(found, key=self._is_linked):
            self._real.setdefault(self._real_path(path), path)
        for path in found:
            if self._real[self._real_path(path)] == path and path != layout.state_file:
                self._load(path)
        self.places: dict[str, Place] = {
            place.path: place for place in discover.places([*self.plans])
        }

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        try:
            with os.scandir(self._layout.absolute(folder)) as listing:
                entries = list(listing)
        except OSError:
            return []
        self._links.update(folder + entry.name for entry in entries if entry.is_symlink())
        return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]

    def _is_linked(self, path: str) -> bool:
        return path not in self._discovered or any(
            f"{path}/".startswith(link + "/") for link in self._links
        )

    def _real_path(self, path: str) -> str:
        absolute = self._layout.absolute(path)
        return os.path.realpath(absolute) if self._is_linked(path) else os.path.normpath(absolute)

    def _is_plan_file(self, path: str) -> bool:
        absolute = self._layout.absolute(path)
        return (
            "\0" not in path
            and os.path.isfile(absolute)
            and files.is_inside(self._layout.root, absolute)
        )

    def _load(self, path: str) -> None:
        try:
            if self._is_linked(path) and not self._is_plan_file(path):
                if os.path.isfile(self._layout.absolute(path)):
                    raise UsageError(
                        f"{path} links outside the project, where plansync does not write."
                    )
            elif (data := files.read(self._layout.absolute(path), MAX_PLAN)) is not None:
                self.plans[path] = self._parser.plan(path, data)
        except (InvalidInput, UsageError) as error:
            self.unreadable[path] = error
        except OSError as error:
            self.unreadable[path] = StorageError(explain(error))

    def named(self, name: str, start: str) -> Plan:
        """The plan with this id or path. A path need not be one that the patterns find."""
        wanted = name.strip().replace("\\", "/")
        for place in self.places.values():
            if wanted == place.path or (
                wanted.lower() == place.id and not wanted.lower().endswith(discover.MARKDOWN)
            ):
                return self.plans[place.path]
        for folder in (
            (self._layout.root, start) if "\0" not in wanted and wanted.isprintable() else ()
        ):
            if os.path.isfile(absolute := os.path.join(folder, wanted)):
                return self._at(os.path.realpath(absolute), wanted)
        tail = "/" + wanted.lower().removeprefix("./").rstrip("/")
        ends = [
            p
            for p in self.plans
            if f"/{p.lower()}".endswith(tail) or f"/{p.lower()}".rpartition("/")[0].endswith(tail)
        ]
        if len(ends) == 1:
            return self.plans[ends[0]]
        ids = [place.id for place in self.places.values()]
        guess = nearest(wanted, ids)
        hint = (
            f'Did you mean "{guess}"?'
            if guess
            else f"The plans are: {', '.join(ids[:10]) or 'none'}."
        )
        raise UsageError(
            f'No plan is called "{one_line(name, 80)}". {hint}', code="no-plan", field="plan"
        )

    def _at(self, real: str, name: str) -> Plan:
        inside = files.is_inside(self._layout.root, real)
        path = self._real.get(real) or (
            os.path.relpath(real, self._layout.root).replace(os.sep, "/") if inside else ""
        )
        owned = path.lower().startswith((".git/", ".plansync/", f"{self._layout.logs.lower()}/"))
        if (
            not inside
            or not real.lower().endswith(discover.MARKDOWN)
            or owned
            or path == self._layout.state_file
        ):
            rule = "it must be a markdown file of your own inside the project"
            raise UsageError(
                f"{one_line(name, 80)} cannot be a plan: {rule}.", code="no-plan", field="plan"
            )
        if path not in self.plans:
            self._load(path)
            if path not in self.plans:
                raise self.unreadable.get(path) or UsageError(f"{path} has gone.", code="no-plan")
            self.places = {place.path: place for place in discover.places([*self.plans])}
        return self.plans[path]

    def holding(self, plans: Iterable[Plan]) -> "Catalog":
        """This catalog with other versions of the plans, such as those that are staged."""
        other = object.__new__(Catalog)
        other.__dict__.update(
            self.__dict__, plans={plan.path: plan for plan in plans}, unreadable={}
        )
        other.places = {place.path: place for place in discover.places([*other.plans])}
        return other

    def is_adopted(self, path: str) -> bool:
        return path not in self._discovered

    def has_summary(self, path: str) -> bool:
        wanted = discover.summary_name(path)
        if not wanted:
            return False
        folder = path[: path.rfind("/") + 1]
        return any(name.lower() == wanted for name, _ in self._list(folder))

    def require_plans(self) -> None:
        if not self.plans:
            raise next(iter(self.unreadable.values()), None) or UsageError(
                f"No plan found in {self._layout.root}. Create PLAN.md with lines like `- [ ] Task 1: …`, "
                'or list yours in plansync.toml: plans = ["docs/todo.md"].',
                code="no-plan",
            )
