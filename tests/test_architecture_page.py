"""The kernel that `docs/architecture.md` follows is ported as the page shows."""

import re
from pathlib import Path

from support.porting import must_port

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"


def test_the_page_shows_the_port_of_its_kernel():
    kernel, port = re.findall(r"^```c\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    assert must_port(kernel, filename="row_sums.cl", target="local").text.endswith(port)
