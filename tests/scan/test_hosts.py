import pytest
from hypothesis import given
from hypothesis import strategies as st

from clport.scan import hosts

TURNED_AWAY, TUNED = [("CP501", "warning")], [("CP501", "note")]
REQUIRED, OPTION = [("CP502", "warning")], [("CP503", "warning")]


def found(text, is_python=False):
    head = "import pyopencl\n" if is_python else "#include <CL/cl.h>\n"
    return [(each.code, each.severity) for each in hosts.check("host", head + text, is_python)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if (vendor_id != 0x8086) continue;", TURNED_AWAY),
        ("if (maker.vendor != wanted) { why += name; ok = false; }", TURNED_AWAY),
        ('if (!strstr(platform_name, "Intel")) { exit(1); }', TURNED_AWAY),
        ('if (strcmp(vendor, "NVIDIA Corporation") != 0) return -1;', TURNED_AWAY),
        ('if (vendor.find("Intel") == std::string::npos)\n  throw Error();', TURNED_AWAY),
        ('if (vendor == "AMD") tile = 8; else return false;', TURNED_AWAY),
        ("if (!device.isIntel()) return false;", TURNED_AWAY),
        ("assert(vendor_id == 0x10DE);", TURNED_AWAY),
        ('if (strstr(device_name, "Adreno")) tile = 64;', TUNED),
        ('if (!strstr(extensions, "cl_intel_subgroups")) throw Error();', REQUIRED),
        ('if (all.find("cl_intel_subgroups") == npos) { log_error("no"); return false; }', REQUIRED),
        ('bool has = supports("cl_arm_core_id");\nstep();\nif (!has) { abort(); }', REQUIRED),
        ('MY_ASSERT(supports("cl_intel_subgroups"));', REQUIRED),
        ('options += " -O2 -cl-nv-maxrregcount=32";', OPTION),
        ('const char *options = R"(-cl-intel-no-prera-scheduling)";', OPTION),
        ('// if (vendor_id != 0x8086) exit(1);\n/* "-cl-nv-verbose" */', []),
        ("#if 0\nif (vendor_id != 0x8086) exit(1);\n#endif", []),
        ('puts("if (vendor != 0x8086) exit(1);"); printf("%s Intel", vendor);', []),
        ("if (vendor == NULL || query == CL_DEVICE_VENDOR || vendor_length != size) return -1;", []),
        ("if (checksum == 0x1002) return -1;", []),
        ("if (device.isIntel()) tile = 16;", []),
        ('fast = strstr(extensions, "cl_intel_subgroups") != NULL; if (fast) go(); else walk();', []),
        ('if (!supports("cl_intel_subgroups")) return false;', []),
        ('if (!supports("cl_intel_subgroups")) { tile = 1; if (huge) abort(); }', []),
        ('if (!supports("cl_khr_fp64")) abort();', []),
        ('if (is_nvidia) { options += "-cl-nv-verbose"; }', []),
        ('if (supports("cl_nv_compiler_options")) options += "-cl-nv-verbose";', []),
        ('options = "-cl-nv-verbose"; // clport: ignore[CP503]', []),
        ('options = "-cl-mad-enable -cl-std=CL2.0";', []),
    ],
)
def test_c(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('for d in devices:\n    if "Intel" not in d.vendor:\n        continue\n', TURNED_AWAY),
        ("if d.vendor_id == 4318:\n    tile = 32\nelse:\n    raise Unsupported\n", TURNED_AWAY),
        ("mine = [p for p in platforms if 'NVIDIA' in p.name and p]\n", TUNED),
        ('if "cl_intel_subgroups" not in d.extensions:\n\n    sys.exit("no")\n', REQUIRED),
        ('assert "cl_intel_subgroups" in d.extensions\n', REQUIRED),
        ('program.build(options=[\n    "-cl-nv-verbose",\n])\n', OPTION),
        ('if "cl_intel_subgroups" not in d.extensions:\n    tile = 1\nraise Done\n', []),
        ('def f():\n    """Pass -cl-nv-verbose."""\n    # assert d.vendor == "AMD"\n', []),
        ('assert d.vendor == "AMD"  # clport: ignore[CP501]\n', []),
        ('if is_intel:\n    options.append("-cl-intel-no-prera-scheduling")\n', []),
    ],
)
def test_python(text, expected):
    assert found(text, is_python=True) == expected


def test_code_that_has_nothing_to_do_with_opencl_is_left_alone():
    assert hosts.check("usb.c", "class Hub; if (vendor_id != 0x8086) exit(1);", False) == ()


def test_places_survive_windows_line_ends():
    (finding,) = hosts.check("a.c", 'cl_int e;\r\n/* a\r\n b */\r\n  o = "-cl-nv-verbose";\r\n', False)
    assert (finding.line, finding.column) == (4, 8)


PIECES = [
    *("if", "else", "(", ")", "{", "}", ";", ":", "!", " ", "\n", "\r", "\\", '"', "'", "/*", "#", "=", "!="),
    *("vendor", "0x8086", '"Intel"', '"cl_intel_subgroups"', '"-cl-nv-verbose"', "assert", "throw", '"""'),
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_text_gives_findings_that_lie_in_it(text, is_python):
    for each in hosts.check("host", "cl_int\n" + text, is_python):
        assert 0 < each.column <= len(each.source_line)
