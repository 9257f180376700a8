"""The HTML report, in Chromium."""

import shutil

import pytest

from support.command import clport
from support.environment import unavailable

pytestmark = pytest.mark.slow

SIZE = "__attribute__((intel_reqd_sub_group_size(8)))"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=alert(1)>\" class='"


def kernel(name, body, head=SIZE):
    return f"{head} kernel void {name}(global int *p) {{ {body} }}\n"


FILES = {
    "a_plain.cl": kernel("plain", "*p = 1;", head=""),
    "b_sum.cl": kernel("sum", "*p = sub_group_reduce_add(1);")
    + kernel("unsized", "*p = sub_group_reduce_max(1);", head=""),
    "c_host.cl": kernel("activated", "*p = sub_group_reduce_add(ACTIVATION(1));"),
    "d_size.cl": kernel("odd", "*p = sub_group_reduce_add(1);", SIZE.replace("8", "7")),
    f"e{MARKUP}.cl": kernel("bystander", "*p = sub_group_reduce_min(1);")
    + kernel("fetch", "intel_sub_group_block_prefetch(p); /* </pre></script><script>alert(2)</script> */"),
    "host.c": 'cl_int e; char *o = "-cl-nv-verbose";\n',
}
ALL = ["odd", "fetch", "bystander", "activated", "sum", "unsized", "plain"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanned")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    assert clport("scan", folder, "-j", "1", "--format", "html", "-o", folder / "report.html").status == 1
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or unavailable("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser, report, request):
    """The report, which must ask for nothing else, open no dialog and log no error."""
    events = []
    with browser.new_context(java_script_enabled=getattr(request, "param", True)) as context:
        opened = context.new_page()
        opened.on("request", lambda asked: events.append(asked.url))
        opened.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        opened.on("console", lambda message: events.append(message.text))
        opened.on("pageerror", events.append)
        opened.goto(report)
        yield opened
    assert events == [report]


with_and_without_scripts = pytest.mark.parametrize("page", [True, False], indirect=True)


def listed(page):
    """Returns the kernels that the filters leave, once each file that is left has been opened."""
    while (closed := page.locator(".file:not([open]) > summary:visible")).count():
        closed.first.click()
    return page.locator(".kernel:visible > summary .name").all_inner_texts()


@with_and_without_scripts
def test_it_opens_with_the_causes_that_block_most_kernels(page):
    causes = [" ".join(each.split()) for each in page.locator(".cause label").all_inner_texts()]
    assert causes[0].startswith("2 kernels in 1 file error CP101: A vendor's built-in is not ported")
    assert causes[1].startswith("1 kernel in 1 file error CP103")
    assert page.locator(".cause").first.bounding_box()["y"] < 200
    assert page.locator(".kernel:visible > summary .name").all_inner_texts() == ALL[:4]
    assert listed(page) == ALL


@with_and_without_scripts
def test_the_legend_counts_and_explains_each_verdict(page):
    rows = [each.split("\n") for each in page.locator(".legend label").all_inner_texts()]
    counts = {row[0]: row[1] for row in rows if row[-1].endswith(".")}
    assert counts == {
        "blocked": "2",
        "in a blocked file": "1",
        "partly analysed": "1",
        "portable": "2",
        "for another vendor": "0",
        "runs as it is": "1",
    }
    assert "portable" not in page.locator(".file", has_text="activated").inner_text()


@with_and_without_scripts
def test_causes_and_verdicts_filter(page):
    page.locator(".cause label", has_text="CP101").click()
    assert listed(page) == ["fetch", "bystander"]
    page.locator(".legend label", has_text="in a blocked file").click()
    assert listed(page) == ["bystander"]
    page.get_by_role("button", name="Show all").click()
    page.locator(".kernel", has_text="activated").wait_for()
    assert listed(page) == ALL
    page.locator(".cause label", has_text="CP503").click()
    assert listed(page) == []
    assert "-cl-nv-verbose" in page.locator(".file:visible").inner_text()


def test_the_search_finds_files_kernels_and_built_ins(page):
    search = page.get_by_role("searchbox")
    for words, expected in ("b_SUM.cl", ["sum", "unsized"]), ("b_sum.cl reduce_max", ["unsized"]), ("(?", []):
        search.fill(words)
        assert page.locator(".kernel:visible > summary .name").all_inner_texts() == expected
        assert page.locator("output").inner_text() == f"{len(expected)} of 7 kernels"
        assert page.get_by_text("Nothing matches").is_visible() == (not expected)
    search.press("Enter")


@pytest.mark.parametrize("page", [False], indirect=True)
def test_without_scripts_there_is_no_dead_search_box(page):
    assert not page.locator("input[type=search]").is_visible()


def test_users_text_stays_text(page):
    page.locator(".kernel > summary", has_text="fetch").click()
    shown = page.locator(".file", has_text="bystander").inner_text()
    assert MARKUP in shown
    assert "</pre></script><script>alert(2)</script>" in shown
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
