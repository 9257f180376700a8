"""`// clport: ignore[CODE]`."""

import pytest

from clport import rewrite

from .samples import SUM, kernel


@pytest.mark.parametrize(
    ("comment", "codes"),
    [
        ("// clport: ignore[CP102]", []),
        ("/* clport: ignore[CP101, CP102] */", []),
        ("// clport: ignore[CP101]", ["CP102"]),
        ("\n// clport: ignore[CP102]", ["CP102"]),
    ],
)
def test_one_code_is_silenced_on_one_line(comment, codes):
    port = rewrite(kernel(size=None).replace("{", "{ " + comment))
    assert [each.code for each in port.diagnostics] == codes
    assert "CLPORT_EXCHANGES(32" in port.text


def test_the_port_goes_on_past_a_silenced_built_in():
    port = rewrite(kernel(SUM + "\n    p[g] += arm_get_core_id(); // clport: ignore[CP101]"))
    assert port.diagnostics == ()
    assert "CLPORT_EXCHANGES(8" in port.text


@pytest.mark.parametrize(
    ("line", "code"), [("while (({ if (p[g] < 0) break; 1; }))", "CP201"), ("p[g] = = 1;", "CP004")]
)
def test_a_silenced_error_leaves_the_file_unported(line, code):
    assert [each.code for each in rewrite(kernel(f"{line}\n{SUM}")).diagnostics] == [code]
    source = kernel(f"{line} // clport: ignore[{code}]\n{SUM}")
    port = rewrite(source)
    assert (port.text, port.diagnostics) == (source, ())
