"""The layer's C, which has its own copy of what it needs from Khronos's headers."""

import os
import re
import zipfile
from types import SimpleNamespace

import pytest
from hatchling.builders.wheel import WheelBuilder

from clport.device import DeviceError
from clport.layer import library, presentation, snapshots
from layer.running import call, environment_under, succeed
from support.environment import ROOT

KHRONOS = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/opencl.h>\n#include <CL/cl_layer.h>\n"
OURS = (library.SOURCES / "opencl.h").read_text()
PRESENTED = {
    "_PLATFORM_VENDOR": "CL_PLATFORM_VENDOR",
    "_TYPE": "CL_DEVICE_TYPE",
    "_VENDOR_ID": "CL_DEVICE_VENDOR_ID",
    "_MAX_ITEMS": "CL_DEVICE_MAX_WORK_GROUP_SIZE",
    "_MAX_EXTENTS": "CL_DEVICE_MAX_WORK_ITEM_SIZES",
    "_LOCAL_MEMORY": "CL_DEVICE_LOCAL_MEM_SIZE",
    "_VENDOR": "CL_DEVICE_VENDOR",
    "_DRIVER": "CL_DRIVER_VERSION",
    "_EXTENSIONS": "CL_DEVICE_EXTENSIONS",
    "_LANGUAGE": "CL_DEVICE_OPENCL_C_VERSION",
    "_VERSION": "CL_DEVICE_VERSION",
    "_NUMERIC_VERSION": "CL_DEVICE_NUMERIC_VERSION",
    "_ALL_LANGUAGES": "CL_DEVICE_OPENCL_C_ALL_VERSIONS",
    "_HALF_CONFIG": "CL_DEVICE_HALF_FP_CONFIG",
    "_MAX_SUB_GROUPS": "CL_DEVICE_MAX_NUM_SUB_GROUPS",
    "_FORWARD_PROGRESS": "CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS",
    "_VERSIONED_EXTENSIONS": "CL_DEVICE_EXTENSIONS_WITH_VERSION",
    "_NON_UNIFORM": "CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT",
    "_COLLECTIVES": "CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT",
    "_FEATURES": "CL_DEVICE_OPENCL_C_FEATURES",
    "_SUB_GROUP_SIZES": "CL_DEVICE_SUB_GROUP_SIZES_INTEL",
    "_HALF_WIDTHS": "CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF",
    "_DOT_CAPABILITIES": "CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR",
    "_DOT_ACCELERATIONS": "CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR"
    " CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR",
    "_GPU": "CL_DEVICE_TYPE_GPU",
    "_INFINITIES": "CL_FP_INF_NAN",
    "_TO_NEAREST": "CL_FP_ROUND_TO_NEAREST",
}


def complaints(compiler, facts, head=KHRONOS):
    checks = "".join(f'_Static_assert({each}, "{each}");\n' for each in facts)
    return call([compiler, "-fsyntax-only", "-xc", "-"], None, input=head + checks).stderr


def test_constants_are_khronos(compiler):
    constants = re.findall(r"(CL_\w+)(?: =)? (-?\d\w*)", OURS)
    assert len(constants) == len(re.findall(r"\bCL_", OURS))
    assert complaints(compiler, (f"{name} == {value}" for name, value in constants)) == ""


def test_presented_queries_are_khronos(compiler):
    facts = []
    for ours, names in PRESENTED.items():
        values = getattr(presentation, ours)
        pairs = zip(names.split(), values if isinstance(values, tuple) else [values], strict=True)
        facts += (f"{name} == {value}" for name, value in pairs)
    assert complaints(compiler, facts) == ""


def test_captured_names_are_khronos(compiler):
    kinds = {number: name.replace("-", "_") for number, name in snapshots.IMAGE_KINDS.items()}
    tables = [("MEM_OBJECT_IMAGE", kinds), ("", snapshots.ORDERS), ("", snapshots.CHANNELS)]
    tables += ("ADDRESS_", snapshots.ADDRESSING), ("FILTER_", snapshots.FILTERS)
    facts = (
        f"CL_{stem}{name.upper()} == {number}" for stem, table in tables for number, name in table.items()
    )
    assert complaints(compiler, facts) == ""


def test_functions_have_khronos_places_and_types(compiler):
    """Debian's dispatch table has the order of the ABI."""
    head = (
        KHRONOS.replace("#include", "#define CL_NO_DEPRECATION_WARNINGS\n#include", 1)
        + "#include <stddef.h>\n"
    )
    head += "".join(re.findall(r"typedef void \(.*\n", OURS)) + OURS[OURS.index("#define QUERY") :]
    head += """
        #define CHECKED(place, Result, name, ...) \\
            _Static_assert(offsetof(cl_icd_dispatch, cl##name) == place * sizeof(void *), #name); \\
            _Static_assert(place < DISPATCH_ENTRIES, #name); \\
            _Static_assert(__builtin_types_compatible_p(__typeof__(((cl_icd_dispatch *)0)->cl##name), \\
                                                        Result (*)(__VA_ARGS__)), #name);
        HOOKED(CHECKED) CALLED(CHECKED)
    """
    assert complaints(compiler, [], head) == ""


def test_it_compiles_without_warnings(compiler):
    flags = ["-std=gnu11", "-fsyntax-only", "-Wall", "-Wextra", "-Werror"]
    assert call([compiler, *flags, *library.SOURCES.glob("*.c")], None).stderr == ""


def test_the_wheel_ships_it(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        assert {f"clport/layer/c/{each.name}" for each in library.SOURCES.iterdir()} <= set(
            archive.namelist()
        )


def test_a_folder_that_no_library_loads_from_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CLPORT_CACHE_DIR", str(tmp_path / "a:b"))
    with pytest.raises(DeviceError, match="no library can be loaded"):
        library.layer()
    monkeypatch.setenv("CLPORT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    with pytest.raises(DeviceError, match="no library can be loaded"):
        library.layer()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sanitizers", "scenarios"),
    [
        (
            "address,undefined",
            "queries rebuilds non_uniform non_uniform_with_local_memory offsets library"
            " every_argument threads",
        ),
        ("thread", "threads"),
        ("address,undefined", "recurring"),
        ("thread", "recurring"),
    ],
)
def test_under_sanitizers(compiler, build_host, outside, tmp_path, monkeypatch, warps, sanitizers, scenarios):
    flags = ["-g", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    environment = environment_under(
        warps if scenarios == "recurring" else ["--capture", tmp_path / "capture"], outside
    )
    monkeypatch.setenv("CC", " ".join([compiler, *flags]))
    monkeypatch.setenv("CLPORT_CACHE_DIR", str(tmp_path))
    environment |= {
        **dict.fromkeys(("OPENCL_LAYERS", "CLPORT_LAYER_LIBRARY"), str(library.layer())),
        "ASAN_OPTIONS": "verify_asan_link_order=0:malloc_context_size=2",
        "LSAN_OPTIONS": "exitcode=0",  # PoCL leaks
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:detect_deadlocks=0",
    }
    host = build_host(*flags)
    (tmp_path / "pair.h").write_text("typedef struct { uint first, second; } Pair;")
    for scenario in scenarios.split():
        said = succeed([host, scenario], environment, cwd=tmp_path).stderr
        assert not re.search(
            r"(ERROR: Address|WARNING: Thread)Sanitizer|runtime error|clport/layer/c/", said
        ), said
