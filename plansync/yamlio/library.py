"""ruamel.yaml, imported only when it is needed."""

from functools import cache
from typing import Any


def new_yaml() -> Any:
    """A parser and emitter for one document. It cannot be reused, as it remembers the last one."""
    yaml_class = _yaml_class()
    return yaml_class(typ="base", pure=True)  # The C parser can crash on deep input.


@cache
def _yaml_class() -> Any:
    from ruamel.yaml import YAML

    class WithoutPlugIns(YAML):
        def official_plug_ins(self) -> list[str]:
            return []  # The search for them lists a folder at every construction.

    return WithoutPlugIns
