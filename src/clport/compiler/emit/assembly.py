"""Puts the stamp and the shims on top of a ported source."""

import re
from dataclasses import dataclass, field, replace

from clport.compiler.emit import shims
from clport.compiler.emit.output import Output
from clport.compiler.emit.tailoring import Reach
from clport.compiler.needs import Needs
from clport.portfile import stamp, unport
from clport.portfile.raw_strings import Wrapper
from clport.syntax.tokens import BLOCK_COMMENT
from clport.targets import TARGETS

_MAY_HAVE_COPIES = re.compile(r"#if(?! CLPORT_NATIVE\r?\n#pragma .*\n#endif).*CLPORT_")
"""Any condition of clport's but the guard of a pragma."""
_LEADING_COMMENTS = re.compile(
    rf"\ufeff?(?:\s*(?:{BLOCK_COMMENT}|//[^\r\n]*(?<![\\ \t]))[ \t]*(?:\r\n|\r|\n))*"
)


@dataclass
class Draft:
    """A draft is a ported source that still lacks its stamp and its shims."""

    body: Output
    wrapper: Wrapper
    target: str
    needs: Needs
    head: str
    """Lines that must follow the shims."""
    facts: dict[str, str]
    duties: str = ""
    """Comments that say what the host must do."""
    reach: Reach = field(default_factory=Reach)


def top_of(text: str) -> int:
    """Returns where clport's lines go: below the licence, or whatever comment the file opens with."""
    found = _LEADING_COMMENTS.match(text)
    return found.end() if found else 0


def defining(draft: Draft, macros: list[str]) -> Draft:
    """They end with the source, since hosts join several into one program."""
    body = draft.body
    for macro in macros:
        last = f"#undef {macro}\n" if body.text.endswith(("\n", "\r")) else f"\n#undef {macro}"
        body = body.with_lines(last, len(body.text))
        body = body.with_lines(f"#define {macro}\n", top_of(body.text))
    return replace(draft, body=body)


def with_shims(draft: Draft) -> Output:
    top = shims.prelude(TARGETS[draft.target], draft.needs, draft.reach) + draft.head
    facts = draft.facts if draft.wrapper.tags else {**draft.facts, stamp.TOP: stamp.digest(top)}
    return _sealed(draft, stamp_for(draft.body.text, draft.target, facts) + top + stamp.END)


def with_include(draft: Draft, name: str, selector: str) -> Output:
    """`selector` is the macro, if any, that picks this source's own lines in the shared header."""
    include = stamp_for(draft.body.text, draft.target, draft.facts, f'#include "{name}" ')
    return _sealed(draft, f"#define {selector}\n" * bool(selector) + include)


def stamp_for(body: str, target: str, facts: dict[str, str], before: str = "") -> str:
    copies = unport.copies(body) if _MAY_HAVE_COPIES.search(body) else ""
    return stamp.comment(target, {**facts, stamp.COPIES: copies} if copies else facts, before)


def _sealed(draft: Draft, top: str) -> Output:
    output = draft.body.with_lines(draft.duties + top, top_of(draft.body.text))
    return Output(stamp.seal(draft.wrapper.around(output.text)), output.parts)
