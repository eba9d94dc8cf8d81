"""A plan's block structure: its headings, its list items with boxes, and its hidden lines."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.blocks import Fence, fence_on
from plansync.core.errors import InvalidInput
from plansync.plans.loose_boxes import as_markdown, loose_box_on
from plansync.plans.marks import BOX, Box, is_done_mark

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

# markdown-it-py, set up to read plans.
#
# Its own rules read lists, headings and horizontal rules. Its rules for the rest lose real boxes:
# raw HTML and indented code hide those inside tags, and block quotes take quadratic time. So
# fences, comments, tag lines and paragraphs have rules here.
#
# A rule says whether its kind of block starts on the line `start`. Unless it is asked `silent`ly,
# it also reads the block and moves `state.line` past it, to `end` at most.

BOX_TOKEN = "box"
MAX_LIST_DEPTH = 100
_LEVELS_PER_LIST = 2  # The list and its item.
MAX_TOKEN_LEVEL = MAX_LIST_DEPTH * _LEVELS_PER_LIST

_TAG = re.compile(
    r"""
    < (?P<closing> /? ) (?P<name> [A-Za-z] [\w-]*+ )
    (?: \s [^<>]*+ )?  # Attributes.
    /? >
    """,
    re.VERBOSE,
)
_ITEM_WITH_A_BOX = re.compile(
    r"""
    (?: [-*+] | \d{1,9} [.)] ) [ \t]++  # A bullet or a number.
    \[ (?: . \ufe0f? )? \] \s
    """,
    re.VERBOSE,
)
_UNDERLINE = re.compile(r"(?: =++ | -{2,}+ ) \s* $", re.VERBOSE)
_CODE_SPAN = re.compile(r"`[^`]*+`")

# A table, a formula, and the markers of a merge conflict.
_OTHER_BLOCK_OPENINGS = ("|", "$$", "<<<<<<< ", "=======")
_CODE_INDENT = 4
_MARKDOWN = ("markdown", "md", "mdx")
# Each is read to the end of the plan, so many would take quadratic time.
_MAX_UNBALANCED_EXAMPLES = 10
_OUTER_TAGS_KEPT = 20


class BoxParagraph(Struct, frozen=True):
    """The first paragraph of a list item, if it opens with a box."""

    box: Box
    mark: str
    text: str
    is_optional: bool
    tag: str | None


class Scan:
    """What the rules need to know of a plan, and what they learn that is not a token."""

    def __init__(self, quote_depths: list[int]) -> None:
        self.quote_depths = quote_depths  # How many `>` each line began with.
        self.hidden: list[range] = []
        self.comment_lines: list[int] = []
        self.unclosed: int | None = None
        self.unbalanced_examples = 0
        self.open_tags: list[str] = []  # Outermost first.


def tokenize(source: str, scan: Scan) -> "list[Token]":
    parser = _parser()
    tokens: list[Token] = []
    with_plain_spaces = source.replace("\N{NO-BREAK SPACE}", " ")
    parser.block.parse(with_plain_spaces, parser, {"scan": scan}, tokens)
    return tokens


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # One more list than is allowed, so that a plan with too many can be told and refused.
    parser = MarkdownIt("zero", {"maxNesting": MAX_TOKEN_LEVEL + _LEVELS_PER_LIST})
    parser.enable(["list", "heading", "hr"])
    rules = parser.block.ruler
    # "alt" lets a rule interrupt a paragraph.
    rules.before("hr", "plan_fence", _fence_rule, {"alt": ["paragraph"]})
    rules.before("hr", "plan_comment", _comment_rule, {"alt": ["paragraph"]})
    rules.before("hr", "plan_tag", _tag_rule, {"alt": ["paragraph"]})
    rules.at("paragraph", _paragraph_rule)
    return parser


def _fence_rule(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    opening = _fence_on(_text(state, start))
    if opening is None:
        return False
    if silent:
        return True
    stop = _end_of_example(state, opening, start, end) or _end_of_fence(state, opening, start, end)
    if stop is None:
        _scan(state).unclosed = start
        stop = end
    _hide(state, start, stop)
    return True


def _end_of_example(state: "StateBlock", opening: Fence, start: int, end: int) -> int | None:
    """One past the last line of a `markdown` block that holds code blocks of its own.

    Authors give those the same fence, although markdown then ends the outer block too early.
    """
    scan = _scan(state)
    if opening.info.lower() not in _MARKDOWN or scan.unbalanced_examples > _MAX_UNBALANCED_EXAMPLES:
        return None
    depth = 1
    has_inner_blocks = False
    for line in range(start + 1, end):
        fence = _fence_on(_text(state, line))
        if fence is None or not fence.is_long_enough_to_close(opening):
            continue
        opens_a_bare_block = depth == 1 and _stands_like_an_opening(state, line, end)
        if _closes(fence, opening) and not opens_a_bare_block:
            depth -= 1
        else:
            depth += 1
            has_inner_blocks = True
        if depth == 0:
            return line + 1 if has_inner_blocks else None
    scan.unbalanced_examples += 1
    return None


def _stands_like_an_opening(state: "StateBlock", line: int, end: int) -> bool:
    """An opening fence has a gap or a colon above it, and its code right below."""
    if line + 1 >= end or state.isEmpty(line + 1):
        return False
    return state.isEmpty(line - 1) or _text(state, line - 1).rstrip().endswith(":")


def _end_of_fence(
    state: "StateBlock",
    opening: Fence,
    start: int,
    end: int,
) -> int | None:
    """One past the last line of a code block, or None if nothing ends it.

    In markdown, a line to the left of a list item ends the item and any fence in it. But authors
    often paste code flush left. So that line ends the fence only if no closing fence follows.
    """
    quote_depths = _scan(state).quote_depths
    first_outdented = None
    for line in range(start + 1, end):
        if quote_depths[line] < quote_depths[start]:
            return first_outdented or line

        text = _text(state, line)
        fence = None
        if quote_depths[line] == quote_depths[start]:
            fence = _fence_on(text)
        extra_indent = state.sCount[line] - state.sCount[start]
        if fence and _closes(fence, opening) and extra_indent < _CODE_INDENT:
            return line + 1

        if first_outdented is None and text and _is_outdented(state, line):
            first_outdented = line
        if first_outdented and (fence or _ITEM_WITH_A_BOX.match(text)):
            break
    return first_outdented


def _fence_on(text: str) -> Fence | None:
    fence = fence_on(text)
    if fence is None or fence.indent:  # Spaces and tabs are gone, and no other white space indents.
        return None
    return fence


def _closes(fence: Fence, opening: Fence) -> bool:
    """A closing tag may share the line, as in "```</action>"."""
    if fence.info.startswith("</"):
        return fence.is_long_enough_to_close(opening)
    return fence.closes(opening)


def _comment_rule(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    if not _starts_with(state, start, "<!--"):
        return False
    if silent:
        return True
    scan = _scan(state)
    scan.comment_lines.append(start)
    for line in range(start, end):
        if "-->" in _text(state, line):
            _hide(state, start, line + 1)
            return True
    scan.unclosed = start
    _hide(state, start, end)
    return True


def _tag_rule(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A line that starts with a tag is a block by itself, so the lines below it are markdown."""
    if not _starts_with(state, start, "<"):
        return False
    text = _text(state, start)
    tag = _TAG.match(text)
    if tag is None:
        return False
    if silent:
        # A wrapped line may well open with `<Button>`, so only a clear tag line ends a paragraph.
        if tag["closing"] or text.rstrip().endswith(">"):
            return True
        return _is_outdented(state, start)
    _follow_tags(_scan(state).open_tags, text)
    state.line = start + 1
    return True


def _follow_tags(open_tags: list[str], text: str) -> None:
    for tag in _TAG.finditer(text):
        name = tag["name"].lower()
        if not tag["closing"]:
            del open_tags[:-_OUTER_TAGS_KEPT]  # Many, such as <br>, are never closed.
            open_tags.append(name)
        elif name in open_tags:
            del open_tags[open_tags.index(name) :]


def _paragraph_rule(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Reads whatever no other rule does. It is never asked silently."""
    last = start
    comment_end = _end_of_trailing_comment(state, last, end)
    while comment_end is None:
        following = last + 1
        if following >= end or state.isEmpty(following):
            break
        is_in_a_list = state.level > 0
        if not is_in_a_list and _UNDERLINE.match(_text(state, following)):
            _push_underlined_heading(state, last)
            return True
        if _ends_paragraph(state, start, following, end):
            break
        last = following
        comment_end = _end_of_trailing_comment(state, last, end)

    if _opens_a_list_item(state, start):
        _push_box(state, start, last, ends_in_a_comment=comment_end is not None)
    state.line = last + 1
    if comment_end is not None:
        _hide(state, last + 1, comment_end + 1)
    return True


def _ends_paragraph(state: "StateBlock", start: int, line: int, end: int) -> bool:
    quote_depths = _scan(state).quote_depths
    if quote_depths[line] != quote_depths[start]:
        return True
    text = _text(state, line)
    if text[0].isalpha():  # No block starts with a letter, so the rules need not be asked.
        return False
    if _ITEM_WITH_A_BOX.match(text) or text.startswith(_OTHER_BLOCK_OPENINGS):
        return True

    outer_type = state.parentType
    state.parentType = "paragraph"  # The list rule is stricter within a paragraph.
    rules = state.md.block.ruler.getRules("paragraph")
    starts_a_block = any(rule(state, line, end, True) for rule in rules)
    state.parentType = outer_type
    return starts_a_block


def _end_of_trailing_comment(state: "StateBlock", line: int, end: int) -> int | None:
    """The last line of a comment that opens in the middle of `line` and runs on past it."""
    if not _leaves_a_comment_open(_text(state, line)):
        return None
    for later in range(line + 1, end):
        text = _text(state, later)
        if "<!--" in text:
            return None
        if text.rstrip().endswith("-->"):
            return later
        if "-->" in text:
            return None
    return None


def _leaves_a_comment_open(text: str) -> bool:
    if "<!--" not in text:
        return False
    prose = _CODE_SPAN.sub("", text)
    return prose.rfind("<!--") > prose.rfind("-->")


def _push_underlined_heading(state: "StateBlock", line: int) -> None:
    underline = line + 1
    token = state.push("heading_open", "", 0)
    token.map = [line, underline]
    token.content = _text(state, line)
    token.markup = "#" if _starts_with(state, underline, "=") else "##"
    state.line = underline + 1


def _opens_a_list_item(state: "StateBlock", line: int) -> bool:
    if not state.tokens:
        return False
    token = state.tokens[-1]
    if token.type != "list_item_open" or not token.map:
        return False
    first_line, _ = token.map
    return first_line == line


def _push_box(
    state: "StateBlock",
    first: int,
    last: int,
    ends_in_a_comment: bool,
) -> None:
    """Add a token for the paragraph on these lines, if it is a box with some text."""
    lines = range(first, last + 1)
    paragraph = "\n".join(_text(state, line) for line in lines)
    match = BOX().match(paragraph)
    if match is None:
        return
    if ends_in_a_comment:
        paragraph, _, _ = paragraph.rpartition("<!--")
    text = paragraph[match.end() :].strip()
    if not text:
        return

    box = Box(
        line=first,
        column=state.tShift[first],
        last=last,
        ticked=is_done_mark(match["mark"]),
    )
    open_tags = _scan(state).open_tags
    token = state.push(BOX_TOKEN, "", 0)
    token.meta[BOX_TOKEN] = BoxParagraph(
        box=box,
        mark=match["mark"],
        text=text,
        is_optional=bool(match["optional"]),
        tag=open_tags[-1] if open_tags else None,
    )


def _hide(state: "StateBlock", start: int, stop: int) -> None:
    _scan(state).hidden.append(range(start, stop))
    state.line = stop


def _scan(state: "StateBlock") -> Scan:
    scan: Scan = state.env["scan"]
    return scan


def _text(state: "StateBlock", line: int) -> str:
    """A line without its indentation, its ending, and the bullet of an item that it opens."""
    text_start = state.bMarks[line] + state.tShift[line]
    return state.src[text_start : state.eMarks[line]]


def _starts_with(state: "StateBlock", line: int, prefix: str) -> bool:
    text_start = state.bMarks[line] + state.tShift[line]
    return state.src.startswith(prefix, text_start)


def _is_outdented(state: "StateBlock", line: int) -> bool:
    """Whether a line starts to the left of the list item that is being read."""
    return state.sCount[line] < state.blkIndent


# A plan's block structure: its headings, its list items with boxes, and its hidden lines.

_QUOTE_MARKS = re.compile(r"(?:[ \t]*+>)++")
_CAPTION = re.compile(
    r"""
      \W{0,4} \*\* [^*]+ \*\* (?: [ ] \( .* \) )? :? \s*  # In bold,
    | [^#\s] .* : \s*                                     # or with a colon.
    """,
    re.VERBOSE,
)
_LONGEST_CAPTION = 80
_CODE_INDENTS = ("    ", "\t")


class Heading(Struct, frozen=True):
    line: int
    level: int
    text: str


class ListItem(Struct, frozen=True):
    """A list item that opens with a box."""

    box: Box
    mark: str
    text: str  # Its first paragraph, after the box.
    caption: str  # A line above its list that serves as a heading, such as `**Nice to have:**`.
    end: int  # One past its last line, with all that is nested in it.
    parent_line: int | None  # Of the nearest item around it that has a box.
    tag: str | None  # The innermost tag that is open.
    is_optional: bool
    looks_like_code: bool  # Plain markdown would show it as an indented code block.


class PlainItem(Struct, frozen=True):
    """An item without a box, in a list that is within no other."""

    line: int
    caption: str
    is_beside_boxes: bool


class Structure(Struct, frozen=True):
    headings: list[Heading]
    items: list[ListItem]
    plain_items: list[PlainItem]
    hidden: list[range]  # The lines of fences and comments.
    comment_lines: list[int]  # Those that start with a comment.
    unclosed: int | None  # The line of a fence or comment that is never closed.


class _OpenItem(Struct, frozen=True):
    end: int
    box_line: int | None  # Of its own box, or else of the nearest one around it.


def scan(path: str, lines: list[str], body_start: int) -> Structure:
    """Read the lines from `body_start` on."""
    source = ["\n"] * body_start
    quote_depths = [0] * body_start
    loose = as_markdown(lines)
    for number, line in enumerate(lines[body_start:], body_start):
        line = loose.get(number, line)
        quote_marks = _quote_marks(line)
        quote_depths.append(quote_marks.count(">"))
        # Quote marks become indentation, so that each character keeps its column.
        unquoted = quote_marks.replace(">", " ") + line.removeprefix(quote_marks)
        source.append(unquoted.rstrip("\r\n") + "\n")

    state = Scan(quote_depths)
    tokens = tokenize("".join(source), state)
    _refuse_deep_lists(path, tokens)
    items = _items(tokens, source, quote_depths)
    return Structure(
        headings=_headings(tokens),
        items=[_as_typed(item, lines) if item.box.line in loose else item for item in items],
        plain_items=list(_plain_items(tokens, source, items)),
        hidden=state.hidden,
        comment_lines=state.comment_lines,
        unclosed=state.unclosed,
    )


def _quote_marks(line: str) -> str:
    match = _QUOTE_MARKS.match(line)
    if match is None:
        return ""
    return match.group()


def _refuse_deep_lists(path: str, tokens: "list[Token]") -> None:
    """Past its limit, markdown-it-py would silently drop the rest of the plan."""
    for token in tokens:
        if token.level > MAX_TOKEN_LEVEL:
            line = _lines_of(token).start + 1
            raise InvalidInput(
                f"{path}:{line}: its lists are nested past the limit of "
                f"{MAX_LIST_DEPTH} levels. Flatten them.",
                code="too-deep",
            )


def _headings(tokens: "list[Token]") -> list[Heading]:
    """Those that are not inside a list."""
    headings = []
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            # An underlined heading holds its own text. For `# Title`, the next token does.
            text = token.content or tokens[index + 1].content
            heading = Heading(
                line=_lines_of(token).start,
                level=len(token.markup),
                text=text,
            )
            headings.append(heading)
    return headings


def _items(
    tokens: "list[Token]",
    source: list[str],
    quote_depths: list[int],
) -> list[ListItem]:
    items = []
    open_items: list[_OpenItem] = []  # Outermost first.
    is_in_code = False
    caption = ""
    for token in tokens:
        if token.level == 0 and token.type.endswith("_list_open"):
            caption = _caption_above(source, _lines_of(token).start)
        elif token.type == "list_item_open":
            lines = _lines_of(token)
            if open_items:
                box_line = open_items[-1].box_line
            else:
                box_line = None
                is_quoted = quote_depths[lines.start] > 0
                is_in_code = not is_quoted and _is_indented_code(source, lines.start, is_in_code)
            open_items.append(_OpenItem(lines.stop, box_line))
        elif token.type == "list_item_close":
            open_items.pop()
        elif token.type == BOX_TOKEN:
            item = _item(token.meta[BOX_TOKEN], open_items[-1], caption, is_in_code)
            items.append(item)
            open_items[-1] = _OpenItem(item.end, item.box.line)
    return items


def _as_typed(item: ListItem, lines: list[str]) -> ListItem:
    box = loose_box_on(lines[item.box.line])
    assert box
    return replace(item, box=replace(item.box, column=box.start("box")))


def _plain_items(
    tokens: "list[Token]", source: list[str], items: list[ListItem]
) -> Iterator[PlainItem]:
    boxes = [item.box.line for item in items]
    starts: list[range] = []
    for token in tokens:
        if token.level == 1 and token.type == "list_item_open":
            starts.append(_lines_of(token))
        elif token.level == 0 and token.type.endswith("_list_close"):
            caption = _caption_above(source, starts[0].start)
            plain = [lines for lines in starts if not has_any_in(lines, boxes)]
            has_boxes = any(has_any_in(lines[:1], boxes) for lines in starts)
            yield from (PlainItem(lines.start, caption, has_boxes) for lines in plain)
            starts = []


def has_any_in(lines: range, numbers: list[int]) -> bool:
    """`numbers` are sorted."""
    return bisect_left(numbers, lines.start) < bisect_left(numbers, lines.stop)


def _item(
    paragraph: BoxParagraph, list_item: _OpenItem, caption: str, is_in_code: bool
) -> ListItem:
    return ListItem(
        box=paragraph.box,
        mark=paragraph.mark,
        text=paragraph.text,
        caption=caption,
        end=list_item.end,
        parent_line=list_item.box_line,
        tag=paragraph.tag,
        is_optional=paragraph.is_optional,
        # Within a tag, indentation is only layout.
        looks_like_code=is_in_code and paragraph.tag is None,
    )


def _caption_above(source: list[str], line: int) -> str:
    above = [text for text in source[max(0, line - 2) : line] if not text.isspace()]
    if not above or len(above[-1]) > _LONGEST_CAPTION or not _CAPTION.fullmatch(above[-1]):
        return ""
    return above[-1].strip()


def _is_indented_code(source: list[str], line: int, follows_code: bool) -> bool:
    if not source[line].startswith(_CODE_INDENTS):
        return False
    if follows_code or line == 0:
        return True
    return source[line - 1].isspace()


def _lines_of(token: "Token") -> range:
    if token.map is None:
        return range(0)
    return range(*token.map)
