"""Every outside kernel that clang accepts alone preprocesses as in clang, and parses."""

import pytest

from clport.base import encoding
from clport.base.source import SourceError
from clport.syntax import tree
from clport.syntax.outline import outline
from clport.syntax.parser import parse
from clport.syntax.preprocessor import Program
from syntax import reference

pytestmark = pytest.mark.slow

# What clang 14 accepts. Well under these, the test would have lost its input.
ACCEPTED = {"llama": 130, "darktable": 36, "opencv": 30}


def check(clang, path, text, version):
    """The number of tokens. Raises where we disagree with clang, or the outline with the parser."""
    tokens = Program(str(path), text, reference.predefined(clang, version)).preprocess({}).tokens
    if reference.as_printed(tokens) != reference.preprocessed(clang, text, version, [path.parent]):
        raise SourceError("the tokens differ from clang's", 0)
    parsed = [
        node.declarator.name for node in parse(tokens, set()) if isinstance(node, tree.FunctionDefinition)
    ]
    if parsed != [item.name_token for item in outline(tokens) if item.body]:
        raise SourceError("the outline and the parser find different functions", 0)
    return len(tokens)


@pytest.mark.parametrize("name", ACCEPTED)
def test_tree_preprocesses_as_in_clang_and_parses(name, tree, clang, capsys):
    paths = sorted(tree(name).rglob("*.cl"))
    accepted, tokens, failures = 0, 0, {}
    for path in paths:
        text, _ = encoding.read(path)
        versions = (each for each in ("2.0", "1.2") if reference.accepts(clang, text, each, [path.parent]))
        if version := next(versions, None):
            accepted += 1
            try:
                tokens += check(clang, path, text, version)
            except SourceError as error:
                failures[path.name] = f"{error.message} (offset {error.offset})"
    with capsys.disabled():
        print(f"\n{name}: {len(paths)} files, {accepted} accepted, {len(failures)} failed, {tokens} tokens")
    assert not failures
    assert accepted >= 0.8 * ACCEPTED[name]
