"""Merging STATE.md: the user's text by git's line merge, and plansync's block by its numbers."""

from plansync.history import state_block
from plansync.history.state_block import MARKERS, Snapshot
from plansync.merge import conflicts


def merge(
    base: str, ours: str, theirs: str, logs_dir: str, marker_size: int = 7
) -> tuple[str, bool]:
    texts = (base, ours, theirs)
    bodies = [MARKERS.read(text) for text in texts]
    if not any(bodies[1:]) or (bodies[0] and not all(bodies)):
        return conflicts.merge_lines(texts, marker_size)
    bare = [
        MARKERS.write(text, "", despite_conflicts=True) if bodies[0] else MARKERS.remove(text)
        for text in texts
    ]
    merged, is_clean = conflicts.merge_lines(bare, marker_size)
    old, one, other = (state_block.parse(body or "") for body in bodies)
    body = (
        bodies[1] or bodies[2] or ""
    )  # Where the numbers cannot be read, the next write corrects them.
    if one and other:
        body = state_block.render(
            state_block.merge(old or _assumed_base(one, other), one, other), logs_dir
        )
    return MARKERS.write(merged, body, despite_conflicts=True), is_clean


def _assumed_base(ours: Snapshot, theirs: Snapshot) -> Snapshot:
    """Both sides created the block. Their results add up; of their progress, the further one stands."""
    behind = min(ours, theirs, key=lambda side: sum(done for done, _ in side.stages.values()))
    return Snapshot(plans=behind.plans, open_by_plan=behind.open_by_plan, stages=behind.stages)


def resolve_block(text: str) -> str:
    """Resolve the conflicts that lie inside the block. Either side will do: it is rewritten next."""

    def is_only_block(hunk: conflicts.Hunk) -> bool:
        def taking(side: list[str]) -> str:
            chosen = conflicts.resolve(
                text, lambda other: side if other.line == hunk.line else other.ours
            )
            return MARKERS.write(chosen, "", despite_conflicts=True)

        return taking(hunk.ours) == taking(hunk.theirs)

    return conflicts.resolve(text, lambda hunk: hunk.ours if is_only_block(hunk) else None)
