"""A patch turns the old bytes into the new, whatever the two hold."""

import random
import subprocess

from clport.project.patch import patch

LINES = [b"{\n", b"}\n", b"\n", b"#endif\r\n", b"\xe9\n", *(b"line %d\n" % n for n in range(30))]


def edited(lines, chance):
    lines = list(lines)
    for _ in range(chance.randint(1, 5)):
        at = chance.randint(0, len(lines))
        lines[at : at + chance.randint(0, 3)] = chance.choices(LINES, k=chance.randint(0, 4))
    return lines


def test_git_applies_the_patches_of_random_edits(tmp_path):
    chance, wanted, patches = random.Random(0), {}, []
    for index in range(300):
        lines = chance.choices(LINES, k=chance.randint(1, 40))
        old, new = (
            b"".join(each) + chance.choice([b"", b"", b"end"]) for each in (lines, edited(lines, chance))
        )
        (tmp_path / str(index)).write_bytes(old)
        wanted[str(index)] = new
        patches.append(patch(str(index), old, new))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=b"".join(patches), cwd=tmp_path, check=True)
    assert {name: (tmp_path / name).read_bytes() for name in wanted} == wanted


def test_a_second_copy_of_some_lines_is_an_insertion():
    old = b"a\nb\nc\nd\n"
    new = b"a\n#if X\nb\nc\n#else\nb\nC\n#endif\nd\n"
    hunk = b"@@ -1,4 +1,9 @@\n a\n+#if X\n b\n c\n+#else\n+b\n+C\n+#endif\n d\n"
    assert patch("k.cl", old, new) == b"--- a/k.cl\n+++ b/k.cl\n" + hunk


def test_equal_files_have_no_patch():
    assert patch("k.cl", b"a\n", b"a\n") == b""
