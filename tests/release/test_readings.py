"""Refs of 0.1.0 find their tasks in plans that now read differently."""

import pytest

PLAN = """\
- [ ] B2X-04 Sort
- [ ] B2X-05 Mail
- [ ] ~~Task 3: Old~~
- [✅] Test
- [ ] Test
### Tarea 1: Mapa
- [ ] Probar
### Tarea 2: Zoom
- [ ] Probar
"""


@pytest.mark.parametrize(
    ("ref", "line"),
    [
        ("plan#b2x-04-sort-d17492", 1),
        ("plan#task-3-old-05aaf4", 3),
        ("plan#test-44a899", 5),
        ("plan#probar-6f736a", 9),
    ],
)
def test_a_ref_of_the_release_finds_its_task(empty, ref, line):
    assert empty.write("PLAN.md", PLAN).apply(ref).task.line == line
