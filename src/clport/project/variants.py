"""Merges many versions of a text into one with `#if` groups, sharing all the lines that they can."""

from collections.abc import Mapping

from clport.compiler.emit.output import Output, differences

Span = tuple[int, int]


def merged(usual: str, others: Mapping[str, str]) -> str:
    """Returns a text that gives each of `others` where its key holds, and `usual` where none does."""
    changes = {test: list(differences(usual, text)) for test, text in others.items() if text != usual}
    newline = Output(usual).newline
    pieces: list[str] = []
    done = 0
    for start, end in _regions(sorted(span for each in changes.values() for span, _ in each)):
        branches: dict[str, list[str]] = {}
        for test, each in changes.items():
            if inside := [(old, new) for old, new in each if start <= old[0] and old[1] <= end]:
                (first, new_first), (last, new_last) = inside[0], inside[-1]
                text = others[test][new_first[0] - (first[0] - start) : new_last[1] + (end - last[1])]
                branches.setdefault(text, []).append(test)
        lines = []
        for index, (text, tests) in enumerate(branches.items()):
            lines += [f"#{'elif' if index else 'if'} {' || '.join(tests)}", text]
        lines += ["#else", usual[start:end]] * (start < end) + ["#endif"]
        pieces.append(usual[done:start])
        pieces += (each if each.endswith(("\n", "\r")) else each + newline for each in lines if each)
        done = end
    if usual and pieces and done == len(usual) and not usual.endswith(("\n", "\r")):
        return "".join(pieces).removesuffix(newline)
    return "".join(pieces) + usual[done:]


def _regions(spans: list[Span]) -> list[Span]:
    regions: list[Span] = []
    for start, end in spans:
        if regions and start <= regions[-1][1]:
            regions[-1] = regions[-1][0], max(regions[-1][1], end)
        else:
            regions.append((start, end))
    return regions
