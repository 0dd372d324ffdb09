"""Turns an answer's Markdown into HTML that runs nothing, fetches nothing and hides nothing.

assets/text.js shows the result. Raw HTML stays text, and links and images become their addresses.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape, unescape
from itertools import zip_longest
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from synthesis.core.content import MARK
from synthesis.core.secrets import redacted

_LONGEST = 50_000
"""Longer texts stay as they were written, since some take a time that grows with their square."""
_MOST_GROWTH = 20
"""The parser pads a table's short rows, so a small text could make a huge page."""
_LONGEST_CELL = 24
"""A table's longer cells may wrap. Wrapping the others would crush their columns."""
_MARKUP = re.compile(r"[`*]|\]\(|\b_\S|~~|\|\s*:?--|^ *(?:[#>]|[-+] |\d+[.)] |---|===)", re.M)
_OPENS_A_BLOCK_OF_CODE = re.compile(r"(?:\):|\{|^\[|^(?:def|class) .*:) *\r?\n[ \t]+\S", re.M)
_NOT_A_LETTER = re.compile(r"[\W\d_]+")


def formatted(text: str) -> str | None:
    """Return a text's Markdown or code as safe HTML, or None where it is best shown as written.

    That is so for plain prose, for a very long text, and where formatting would lose any word.
    """
    if len(text) > _LONGEST or not (_MARKUP.search(text) or _OPENS_A_BLOCK_OF_CODE.search(text)):
        return None
    text = redacted(text)  # markup and escapes could hide a secret from the page's own search
    if "```" not in text and _OPENS_A_BLOCK_OF_CODE.search(text):
        return f"<pre><code>{escape(text)}</code></pre>"
    if not _MARKUP.search(text):
        return None
    html: str = _parser().render(text)
    shown = unescape(re.sub(r"<[^>]*>", "", html))
    is_whole = _NOT_A_LETTER.sub("", shown) == _NOT_A_LETTER.sub("", text)
    is_whole = is_whole and MARK.findall(html) == MARK.findall(text)  # each file keeps its place
    return html if is_whole and len(html) < _MOST_GROWTH * len(text) + 200 else None


class _Parser(MarkdownIt):
    """Addresses are only ever shown as text, so each is kept exactly as it was written."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True, "xhtmlOut": False})
    # A reference definition would be hidden, and the other rules would change what was written.
    parser.enable(["table", "strikethrough"]).disable(["reference", "image", "autolink", "entity"])
    parser.core.ruler.push("harmless", _make_harmless)
    parser.add_render_rule("fence", _fence)
    return parser


def _make_harmless(state: StateCore) -> None:
    for token, following in zip_longest(state.tokens, state.tokens[1:]):
        if token.type.startswith("heading"):  # below the page's own headings
            token.tag = f"h{min(6, int(token.tag[1]) + 3)}"
        elif token.type == "list_item_open" and token.info:  # a browser would number it afresh
            token.attrSet("value", int(token.info))
        elif token.type in ("td_open", "th_open") and len(following.content) > _LONGEST_CELL:
            token.attrSet("class", "long")
        elif token.children:
            _keep_products(token.children)
            token.children = list(_without_links(token.children))


def _keep_products(tokens: Sequence[Token]) -> None:
    """Put back the stars of a product such as 2*3*4, which Markdown would take as emphasis."""
    is_product: list[bool] = []
    for before, token in zip([Token("text", "", 0), *tokens], tokens, strict=False):
        if token.tag not in ("em", "strong"):
            continue
        if token.nesting > 0:
            is_product.append(bool(re.match(r"[0-9A-Za-z)]", before.content[-1:])))
        if is_product[-1] if token.nesting > 0 else is_product.pop():
            token.type, token.content = "text", token.markup


def _without_links(tokens: Sequence[Token]) -> Iterator[Token]:
    address = ""
    for token in tokens:
        if token.type == "link_open":
            address = " ".join(map(str, token.attrs.values()))
            yield Token("u_open", "u", 1)
        elif token.type == "link_close":
            yield Token("u_close", "u", -1)
            yield Token("small_open", "small", 1)
            yield Token("text", "", 0, content=f" ({address})")
            yield Token("small_close", "small", -1)
        else:
            yield token


def _fence(renderer: Any, tokens: Sequence[Token], index: int, *settings: Any) -> str:
    language, code = escape(tokens[index].info.strip()), escape(tokens[index].content)
    return f"<pre>{f'<small>{language}</small>' if language else ''}<code>{code}</code></pre>\n"
