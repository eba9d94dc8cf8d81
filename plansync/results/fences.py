"""Finding the one fenced result in a message, and refusing a message that may mean another."""

import re

from plansync.errors import Note
from plansync.results.document import Document
from plansync.text import pattern, split_lines

_FENCE = pattern(r"([ \t]*+)(`{3,}+(?!.*`)|~{3,}+)(.*)")
_BLOCK_SCALAR = pattern(r"([ \t]*+)[^\s:]++:[ \t]++[|>][-+0-9]{0,2}\s*+$")
_FIELD = r"(?:^[ \t]*+|[{{,][ \t]*+)[\"']?({})[\"']?[ \t]*+:[ \t\"']*+({})"
_STATUS = pattern(_FIELD.format("status", r"\w*+"), re.M | re.I)
_SUBJECT = pattern(_FIELD.format("task|task[_ -]?name|message", r"[^\"'\n]*+"), re.M | re.I)
_RULE = pattern(r"^---[ \t]*+$", re.M)


def fenced_result(parts: list[Document]) -> Document | None:
    """`parts` are the pieces of one message between its `---` rules. None if no fence holds a result."""
    whole = "---\n".join(part.text for part in parts)
    if "```" not in whole and "~~~" not in whole:
        return None
    prose: list[str] = []
    blocks = [
        block for part in parts for block in _blocks(part, prose) if _STATUS().search(block.text)
    ]
    blocks = [block for block in blocks if _SUBJECT().search(block.text)] or blocks
    if not blocks:
        return None
    first = blocks[0]
    inside = [piece for piece in _RULE().split(first.text) if _STATUS().search(piece)]
    if len(blocks) > 1 or len(inside) > 1 or _is_another_result("".join(prose), first.text):
        message = "The message holds more than one result, so it is unclear which one counts."
        return Document(
            whole, problem=Note("several-results", message, None, blocks[-1].line, "Send only one.")
        )
    return first._replace(text=_RULE().sub("", first.text))


def _blocks(part: Document, prose: list[str]) -> list[Document]:
    """The fenced blocks; other lines go to `prose`. A fence inside a YAML `|` block is only quoted."""
    blocks, opening, body, first, scalar = [], None, list[str](), 0, None
    for number, line in enumerate(split_lines(part.text), part.line):
        mark = _FENCE().match(line)
        if opening is None:
            if scalar and (line.isspace() or len(line) - len(line.lstrip()) > len(scalar[1])):
                continue
            opening, body, first, scalar = mark, [], number + 1, _BLOCK_SCALAR().match(line)
            prose.append(line)
        elif (
            mark
            and mark[2].startswith(opening[2])
            and not mark[3].strip()
            and len(mark[1]) <= len(opening[1])
        ):
            blocks.append(Document("".join(body), first))
            opening = None
        else:
            body.append(line.removeprefix(opening[1]))
    unclosed = Note("repaired", "The fence is never closed.", line=first - 1)
    return blocks + [Document("".join(body), first, warning=unclosed)] * bool(opening)


def _is_another_result(prose: str, fenced: str) -> bool:
    """Prose may restate the result, in a summary with capitals also in other words."""
    (status, subject), (own_status, own_subject) = (
        (_STATUS().search(t), _SUBJECT().search(t)) for t in (prose, fenced)
    )
    if not (status and subject and own_status) or status[2].lower() not in (
        "success",
        "failure",
        "blocked",
    ):
        return False
    names_another = status[1].islower() and (
        not own_subject or subject[2].strip() != own_subject[2].strip()
    )
    return names_another or status[2].lower() != own_status[2].lower()
