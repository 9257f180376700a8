"""clang as the reference for what is OpenCL C, and for what it preprocesses to."""

import functools
import re
import subprocess

from clport.syntax.tokens import PRAGMA, tokenize

_LANGUAGE = ("-x", "cl", "-target", "spir64", "-w")


def _run(clang, text, version, *options):
    command = [clang, *_LANGUAGE, f"-cl-std=CL{version}", *options, "-"]
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", errors="surrogateescape"
    )


def accepts(clang, text, version, folders=()):
    return _run(clang, text, version, "-fsyntax-only", *(f"-I{each}" for each in folders)).returncode == 0


@functools.cache
def predefined(clang, version):
    """The compiler's own macros, less those of its default header."""
    listing = _run(clang, "", version, "-E", "-dM", "-cl-no-stdinc").stdout
    return dict(re.findall(r"^#define (\S+) ?(.*)$", listing, re.MULTILINE))


def preprocessed(clang, text, version="2.0", folders=()):
    """The spellings of the tokens that `clang -E` prints; None if it reports an error."""
    done = _run(clang, text, version, "-E", "-P", "-cl-no-stdinc", *(f"-I{each}" for each in folders))
    return None if done.returncode else [token.text for token in tokenize(done.stdout)]


def as_printed(tokens):
    """Our tokens' spellings, with both forms of pragma as the directive that `clang -E` prints."""
    texts = []
    for token in tokens:
        texts += [each.text for each in tokenize(token.text)] if token.kind == PRAGMA else [token.text]
        if texts[-4:-2] == ["_Pragma", "("] and texts[-1] == ")":
            words = re.sub(r'\\([\\"])', r"\1", texts[-2][1:-1])
            texts[-4:] = ["#", "pragma", *(each.text for each in tokenize(words))]
    return texts
