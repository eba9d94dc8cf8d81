"""A plan's block structure: headings, boxes and hidden lines.

markdown-it-py reads lists, headings and rules. Its stock rules for the rest lose real boxes: raw
HTML and indented code hide those inside tags, and block quotes take quadratic time. So fences,
comments, tag lines and paragraphs have rules here, and quote marks are read as indentation.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from plansync.errors import InvalidInput
from plansync.plans.model import Box
from plansync.plans.names import BOX

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_LIST_DEPTH = 100

_FENCE = re.compile(r"(`{3,}+(?!.*`)|~{3,}+)(.*)")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*+)(?:\s[^<>]*+)?/?>")
_QUOTE = re.compile(r"(?:[ \t]*+>)++")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])[ \t]++\[.?\]\s")
_UNDERLINE = re.compile(r"(?:=++|-{2,}+)\s*$")
_CODE_SPAN = re.compile(r"`[^`]*+`")


class Heading(NamedTuple):
    line: int
    level: int
    text: str


class Item(NamedTuple):
    """A list item that opens with a box."""

    box: Box
    text: str  # Its first paragraph, after the box.
    optional: bool
    end: int
    parent: int | None  # The line of the nearest item around it that has a box.
    tag: str | None  # The innermost open tag.
    like_code: bool  # Plain markdown would show it as an indented code block.


class Structure:
    def __init__(self, lines: list[str]) -> None:
        self.headings: list[Heading] = []
        self.items: list[Item] = []
        self.hidden: list[range] = []
        self.comments: list[int] = []
        self.unclosed: int | None = None
        self.quotes = [
            found[0].count(">") if (found := _QUOTE.match(line)) else 0 for line in lines
        ]
        self.open_tags: list[str] = []


def scan(lines: list[str], body_start: int) -> Structure:
    """Read the lines from `body_start` on."""
    found = Structure(lines)
    # Every change keeps each character's column.
    source = ["\n"] * body_start + [
        (_QUOTE.sub(lambda m: m[0].replace(">", " "), line, 1) if quoted else line).rstrip("\r\n")
        + "\n"
        for line, quoted in zip(lines[body_start:], found.quotes[body_start:], strict=True)
    ]
    tokens: list[Token] = []
    _parser().block.parse("".join(source).replace("\xa0", " "), _parser(), {"found": found}, tokens)
    _collect(tokens, source, found)
    return found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"maxNesting": 2 * MAX_LIST_DEPTH + 2}).enable(
        ["list", "heading", "hr"]
    )
    rules = parser.block.ruler
    rules.before("hr", "plan_fence", _fence, {"alt": ["paragraph"]})
    rules.before("hr", "plan_markup", _comment_or_tag, {"alt": ["paragraph"]})
    rules.at("paragraph", _paragraph)
    return parser


def _collect(tokens: "list[Token]", source: list[str], found: Structure) -> None:
    around: list[
        tuple[int, int | None]
    ] = []  # For each open item: its end, and the nearest box's line.
    like_code = False
    for index, token in enumerate(tokens):
        first, end = token.map or (0, 0)
        if token.level > 2 * MAX_LIST_DEPTH:
            raise InvalidInput(
                f"its lists are nested past the limit of {MAX_LIST_DEPTH} levels.", line=first + 1
            )
        if token.type == "list_item_open":
            if not around:
                indented = source[first].startswith(("    ", "\t")) and not found.quotes[first]
                like_code = indented and (like_code or first == 0 or not source[first - 1].strip())
            around.append((end, around[-1][1] if around else None))
        elif token.type == "list_item_close":
            around.pop()
        elif token.type == "heading_open" and not around:
            found.headings.append(
                Heading(first, len(token.markup), token.content or tokens[index + 1].content)
            )
        elif token.type == "box":
            box, optional, tag = token.meta["box"]
            end, parent = around[-1]
            found.items.append(
                Item(box, token.content, optional, end, parent, tag, like_code and not tag)
            )
            around[-1] = (end, box.line)


def _text(state: "StateBlock", line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _fence(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    opening = _FENCE.match(_text(state, start))
    if not opening or silent:
        return bool(opening)
    found, indent = state.env["found"], state.sCount[start]
    left_item = None  # Authors often paste code flush left inside a list item's fence.
    for line in range(start + 1, end):
        text, quote = _text(state, line), found.quotes[line] - found.quotes[start]
        if quote < 0:
            return _hide(state, start, left_item or line)
        mark = None if quote else _FENCE.match(text)
        closes = mark and mark[1].startswith(opening[1]) and mark[2].strip()[:2] in ("", "</")
        if closes and state.sCount[line] < indent + 4:
            return _hide(state, start, line + 1)
        if text and left_item is None and state.sCount[line] < state.blkIndent:
            left_item = line
        if left_item and (mark or _ITEM.match(text)):
            break
    if left_item is None:
        found.unclosed = start
    return _hide(state, start, left_item or end)


def _hide(state: "StateBlock", start: int, stop: int) -> bool:
    state.env["found"].hidden.append(range(start, stop))
    state.line = stop
    return True


def _comment_or_tag(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    if not state.src.startswith("<", state.bMarks[start] + state.tShift[start]):
        return False
    text, found = _text(state, start), state.env["found"]
    if text.startswith("<!--"):
        if silent:
            return True
        found.comments.append(start)
        last = next((line for line in range(start, end) if "-->" in _text(state, line)), None)
        found.unclosed = start if last is None else found.unclosed
        return _hide(state, start, end if last is None else last + 1)
    tag = _TAG.match(text)
    # A wrapped line may well open with `<Button>`, so only a clear tag line ends a paragraph.
    if not tag or not (
        tag[1] or text.rstrip().endswith(">") or not silent or state.sCount[start] < state.blkIndent
    ):
        return False
    if not silent:
        for closing, name in _TAG.findall(text):
            if not closing:
                found.open_tags = [*found.open_tags[-20:], name.lower()]
            elif name.lower() in found.open_tags:
                del found.open_tags[found.open_tags.index(name.lower()) :]
        state.line = start + 1
    return True


def _paragraph(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    line, comment_end = start + 1, _comment_end(state, start, end)
    while comment_end is None and line < end and not state.isEmpty(line):
        if state.level == 0 and _UNDERLINE.match(_text(state, line)):
            token = state.push("heading_open", "", 0)
            token.map, token.content = [line - 1, line], _text(state, line - 1)
            token.markup = "#" if "=" in _text(state, line) else "##"
            state.line = line + 1
            return True
        if _ends_paragraph(state, start, line, end):
            break
        line, comment_end = line + 1, _comment_end(state, line, end)
    state.line = line
    _push_box(state, start, line - 1, comment_end is not None)
    return True if comment_end is None else _hide(state, line, comment_end + 1)


def _ends_paragraph(state: "StateBlock", start: int, line: int, end: int) -> bool:
    quotes, text = state.env["found"].quotes, _text(state, line)
    if quotes[line] != quotes[start]:
        return True
    if text[0].isalpha():
        return False
    if _ITEM.match(text) or text.startswith(("|", "$$", "<<<<<<< ", "=======")):
        return True
    before, state.parentType = state.parentType, "paragraph"
    ends = any(rule(state, line, end, True) for rule in state.md.block.ruler.getRules("paragraph"))
    state.parentType = before
    return ends


def _comment_end(state: "StateBlock", line: int, end: int) -> int | None:
    """The last line of a comment that opens in the middle of `line` and runs on past it."""
    text = _text(state, line)
    if "<!--" not in text or (bare := _CODE_SPAN.sub("", text)).rfind("<!--") <= bare.rfind("-->"):
        return None
    for later in range(line + 1, end):
        if "<!--" in (text := _text(state, later)):
            break
        if "-->" in text:
            return later if text.rstrip().endswith("-->") else None
    return None


def _push_box(state: "StateBlock", first: int, last: int, opens_comment: bool) -> None:
    item = state.tokens[-1] if state.tokens else None
    if not item or item.type != "list_item_open" or not item.map or item.map[0] != first:
        return
    text = "\n".join(_text(state, line) for line in range(first, last + 1))
    mark = BOX().match(text)
    if mark and (
        content := (text[: text.rfind("<!--")] if opens_comment else text)[mark.end() :].strip()
    ):
        tags = state.env["found"].open_tags
        box = Box(first, state.tShift[first], last, "x" in mark["mark"].lower())
        token = state.push("box", "", 0)
        token.content, token.meta = (
            content,
            {"box": (box, bool(mark["optional"]), tags[-1] if tags else None)},
        )
