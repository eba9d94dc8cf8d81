"""A plan's block structure: its headings, its list items with boxes, and its hidden lines."""

import re
from typing import TYPE_CHECKING, NamedTuple

from plansync.errors import InvalidInput
from plansync.plans import markdown_rules
from plansync.plans.markdown_rules import BOX_TOKEN, MAX_TOKEN_LEVEL, BoxParagraph, Scan
from plansync.plans.shapes.shape import Box

if TYPE_CHECKING:
    from markdown_it.token import Token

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


class Heading(NamedTuple):
    line: int
    level: int
    text: str


class Item(NamedTuple):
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


class Structure(NamedTuple):
    headings: list[Heading]
    items: list[Item]
    hidden: list[range]  # The lines of fences and comments.
    comment_lines: list[int]  # Those that start with a comment.
    unclosed: int | None  # The line of a fence or comment that is never closed.


class _OpenItem(NamedTuple):
    end: int
    box_line: int | None  # Of its own box, or else of the nearest one around it.


def scan(path: str, lines: list[str], body_start: int) -> Structure:
    """Read the lines from `body_start` on."""
    source = ["\n"] * body_start
    quote_depths = [0] * body_start
    for line in lines[body_start:]:
        quote_marks = _quote_marks(line)
        quote_depths.append(quote_marks.count(">"))
        # Quote marks become indentation, so that each character keeps its column.
        unquoted = quote_marks.replace(">", " ") + line.removeprefix(quote_marks)
        source.append(unquoted.rstrip("\r\n") + "\n")

    state = Scan(quote_depths)
    tokens = markdown_rules.tokenize("".join(source), state)
    _refuse_deep_lists(path, tokens)
    return Structure(
        headings=_headings(tokens),
        items=_items(tokens, source, quote_depths),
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
                f"{markdown_rules.MAX_LIST_DEPTH} levels. Flatten them.",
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
) -> list[Item]:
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


def _item(paragraph: BoxParagraph, list_item: _OpenItem, caption: str, is_in_code: bool) -> Item:
    return Item(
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
