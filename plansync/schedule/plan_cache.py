"""Parsing each version of a plan only once."""

from plansync.plans.model import Plan
from plansync.storage.cache import Cache
from plansync.text import digest
from plansync.words import Words

BASE_VERSION = "-base"  # What a commit is compared with.


class PlanCache:
    """Entries are checked against the plan's content and the words, so no edit can go unnoticed."""

    def __init__(self, cache: Cache, words: Words) -> None:
        self._words = words
        self._words_hash = digest(repr(words))
        self._cache = cache
        self._in_memory: dict[str, Plan] = {}
        self._unsaved: dict[str, Plan] = {}

    def parse(self, path: str, data: bytes, version: str = "") -> Plan:
        """`version` names a copy other than the one on disk, which gets an entry of its own."""
        plan = self._look_up(path, data, version="")
        if plan is None and version:
            plan = self._look_up(path, data, version)
        if plan is None:
            from plansync.plans.parse import parse

            plan = parse(path, data, self._words)
            self.remember(plan, version)
        return plan

    def remember(self, plan: Plan, version: str = "") -> None:
        name = _entry_name(plan.path, version)
        self._in_memory[name] = plan
        self._unsaved[name] = plan

    def save(self) -> None:
        for name, plan in self._unsaved.items():
            if name == _entry_name(plan.path, ""):
                # The version that this replaces is often the committed one, which the hook needs.
                self._cache.rename(name, _entry_name(plan.path, BASE_VERSION))
            self._cache.put(name, self._content_hash(plan.data) + plan.pack())
        self._unsaved.clear()

    def _look_up(self, path: str, data: bytes, version: str) -> Plan | None:
        name = _entry_name(path, version)
        plan = self._in_memory.get(name)
        if plan and plan.data == data:
            return plan
        stored = self._cache.get(name)
        content_hash = self._content_hash(data)
        if stored is None or not stored.startswith(content_hash):
            return None
        packed = stored.removeprefix(content_hash)
        self._in_memory[name] = Plan.unpack(path, data, packed, self._words)
        return self._in_memory[name]

    def _content_hash(self, data: bytes) -> bytes:
        return (digest(data, 32) + self._words_hash).encode()


def _entry_name(path: str, version: str) -> str:
    return f"plans/{digest(path)}{version}"
