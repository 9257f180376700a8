import pytest

from clport.base.diagnostics import Code
from support.command import clport


@pytest.mark.parametrize("code", [code.value for code in Code])
def test_every_code_has_a_page(code):
    status, stdout, stderr = clport("explain", code)
    title, _, page = stdout.decode().partition("\n\n")
    assert (status, stderr) == (0, "")
    assert title.startswith(f"{code}: ")
    assert page.strip()
    assert "\n## " not in page


def test_the_list_has_every_code_and_no_other():
    status, stdout, _ = clport("explain")
    assert status == 0
    assert [line.partition(":")[0] for line in stdout.decode().splitlines()] == sorted(
        code.value for code in Code
    )


def test_case_does_not_matter():
    assert clport("explain", "cp102") == clport("explain", "CP102")


@pytest.mark.parametrize("code", ["CP999", "102", ""])
def test_an_unknown_code_is_wrong_usage(code):
    status, stdout, stderr = clport("explain", code)
    assert (status, stdout) == (2, b"")
    assert "`clport explain` lists them" in stderr
