"""The one validator of TOML tables: its messages, and what it costs a run that has no file to check."""

import subprocess
import sys

import pytest

from clport.base.validation import INTEGER, NUMBER, TableSchema, ValidationError, list_of, matching, one_of

SCHEMA = TableSchema(
    {
        "count": INTEGER,
        "scale": NUMBER,
        "sizes": list_of("one or two numbers", INTEGER, 1, 2),
        "side": one_of({"left": 0, "right": 1}),
        "word": matching("a word", r"\w+"),
    },
    required=["count"],
)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "`count` is missing; it must be a whole number"),
        ({"cuont": 1}, "unknown key `cuont`; the keys are count, scale, side, sizes, word"),
        ({"count": True}, "`count` must be a whole number, not True"),
        ({"count": 1, "scale": False}, "`scale` must be a number, not False"),
        ({"count": 1, "sizes": []}, "`sizes` must be one or two numbers, not []"),
        ({"count": 1, "sizes": [1, "2"]}, "`sizes` must be one or two numbers, not [1, '2']"),
        ({"count": 1, "side": ["left"]}, "`side` must be one of left, right, not ['left']"),
        ({"count": 1, "word": "a\n"}, "`word` must be a word, not 'a\\n'"),
        ({"count": 1, "word": 1}, "`word` must be a word, not 1"),
    ],
)
def test_a_message_names_the_table_the_key_and_what_is_wanted(table, message):
    with pytest.raises(ValidationError) as raised:
        SCHEMA.check(table, "[inner]")
    assert str(raised.value) == f"[inner]: {message}"


@pytest.mark.parametrize("has_settings", [False, True])
def test_the_library_is_imported_only_for_a_settings_file(tmp_path, has_settings):
    (tmp_path / "k.cl").write_text("kernel void k(global uint* out) { *out = get_sub_group_id(); }\n")
    if has_settings:
        (tmp_path / "clport.toml").write_text('target = "local"\n')
    script = "import sys, clport.cli; clport.cli.main(['rewrite', 'k.cl', '-o', 'o.cl']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert (b"voluptuous" in done.stdout.split()) == has_settings
