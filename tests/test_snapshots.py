"""What each case of the corpus becomes. `make snapshots` writes the files anew, for review in the diff."""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from clport import rewrite
from clport.portfile.stamp import END
from support.cases import all_cases, case

TARGETS = ["auto", "local", "khr", "nvidia"]


class Source(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.mark.parametrize("each", all_cases(), ids=lambda each: each.name.replace("/", "-"))
def test_port(each, snapshot):
    """Targets that get the same code share a section."""
    sections = {}
    for target in TARGETS:
        port = rewrite(each.source, target=target)
        found = "".join(f"// {e.code} at line {e.line}: {e.severity}\n" for e in port.diagnostics)
        sections.setdefault(found + port.text.rpartition(END)[2], []).append(target)
    text = "".join(f"======== {', '.join(targets)}\n{code}" for code, targets in sections.items())
    assert text == snapshot(extension_class=Source)


@pytest.mark.parametrize("target", TARGETS)
def test_shims(target, snapshot):
    port = rewrite(case("divergent/early_return").source, target=target)
    assert port.text.partition(END)[0] == snapshot(extension_class=Source)
