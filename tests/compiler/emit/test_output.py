"""Two versions of a text, interleaved, preprocess back to each."""

import pytest

from clport.catalog import extensions
from clport.compiler.emit.output import Output, interleave
from clport.compiler.pipeline import open_program
from clport.compiler.sema.unit import Unit
from clport.options import Options


def tokens(text, *defined):
    program = open_program("k.cl", text, Options(defines=dict.fromkeys(defined, "1")))
    [build] = Unit(program, extensions.DEVICE_DEFAULTS).configurations
    return [token.text for token in build.tokens]


@pytest.mark.parametrize("others", [(), ("A",)])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a;\nb;\nc;\n", "a;\nx;\nc;\n"),
        ("a;\nc;\n", "a;\nb;\nc;\n"),
        ("a;\nb;", "a;\nx;"),
        ("#ifdef A\na;\n#endif\n", "#ifndef A\na;\n#endif\n"),
        ("#ifdef A\na;\nb;\n#endif\n", "#ifdef A\na;\n#else\nb;\n#endif\n"),
        ("#define M a \\\n b\nM;\n", "#define M a \\\n c\nM;\n"),
        ("/* x\n y */ a;\n", "/* x\n y */ b;\n"),
    ],
)
def test_each_side_comes_back(first, second, others):
    text = interleave("V", Output(first), Output(second)).text
    assert tokens(text, "V", *others) == tokens(first, *others)
    assert tokens(text, *others) == tokens(second, *others)


def test_common_lines_are_written_once():
    text = interleave("V", Output("a;\r\nb;\r\nc;\r\n"), Output("a;\r\nx;\r\nc;\r\n")).text
    assert text == "a;\r\n#ifndef V\r\nx;\r\n#else\r\nb;\r\n#endif\r\nc;\r\n"
