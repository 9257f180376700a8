import html
import json
import textwrap
from dataclasses import replace

import pytest

from clport.base.errors import OptionError
from clport.target_lookup import find_profile
from clport.targets.profile import DIVERGENT_SUB_GROUPS, POCL
from support.environment import ROOT

from .pastes import AMD, DEVICE, ENDING, HUMAN, JSON, PLATFORM, RAW, WREN

SHARED = ROOT.parent / "shared" / "clinfo"
DAMAGE = {
    "none": str.encode,
    "collapsed": lambda text: " ".join(text.split()).encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "utf-16 cut in a character": lambda text: (text + "$").encode("utf-16")[:-1],
    "utf-16 with no mark, after a prompt": lambda text: f"\u276f clinfo\n{text}".encode("utf-16-le"),
    "utf-32": lambda text: ("\ufeff" + text).encode("utf-32-be"),
    "latin-1": lambda text: text.replace("  ", "\xa0\xa0").encode("latin-1", "replace"),
    "web page": lambda text: (
        f"<pre>{html.escape(text)}</pre>".replace(" ", "&nbsp;").replace("\n", "<br>").encode()
    ),
    "markdown": lambda text: textwrap.indent(text.replace("_", "\\_"), "> ").encode(),
    "issue": lambda text: f"Version: 7\n```\n$ clinfo\n{text}\n$ \n```\nNo cl_khr_spir here?\n".encode(),
    "twice": lambda text: f"{text}\n{text}".encode(),
}


@pytest.fixture
def read(tmp_path):
    def profile_in(data, device=None):
        path = tmp_path / "paste.txt"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return find_profile(str(path), device)

    return profile_in


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("text", [HUMAN, RAW, JSON], ids=["human", "raw", "json"])
def test_every_form_gives_the_same_facts(read, text, damage):
    assert read(DAMAGE[damage](text)) == WREN


def test_json_that_a_tool_has_indented(read):
    assert read(json.dumps(json.loads(JSON), indent=2)) == replace(WREN, language=(1, 2))  # it keeps one key


def test_a_paste_that_was_wrapped(read):
    wrapped = HUMAN.replace("cl_khr_fp16 cl", "cl_khr_fp16\ncl").replace(
        "Max work group size ", "Max work\ngroup size\n"
    )
    assert read(wrapped) == WREN


@pytest.mark.parametrize("damage", DAMAGE)
def test_amds_format(read, damage):
    gpu, cpu = (read(DAMAGE[damage](AMD), name) for name in ("swift", "PLOD"))
    assert (gpu.name, gpu.vendor, gpu.driver, gpu.language) == ("gfx0", "Birdworks", "9.1", (2, 0))
    assert (gpu.sub_group_widths, gpu.max_work_item_sizes, gpu.local_memory) == ((64,), (256, 16, 8), 8192)
    assert (cpu.sub_group_widths, cpu.max_work_group_size, cpu.extensions) == (None, 1024, {"cl_khr_fp64"})


@pytest.mark.parametrize("text", [HUMAN, RAW, JSON], ids=["human", "raw", "json"])
def test_a_paste_that_is_cut_anywhere_gives_no_wrong_limit(read, text):
    profiles = []
    for end in range(text.index("FULL_PROFILE") + 13, len(text), 3):
        profiles.append(found := read(text[:end]))
        for fact in ("max_work_group_size", "max_work_item_sizes", "local_memory"):
            assert getattr(found, fact) in (None, getattr(WREN, fact)), text[:end][-40:]
    assert profiles[0].extensions is None and profiles[0].local_memory is None


def test_an_error_is_not_a_value(read):
    failure = "<printDeviceInfo:1: get CL_DEVICE_LOCAL_MEM_SIZE 7 : error -30>"
    text = HUMAN.replace("16384 (16KiB)", failure).replace("4.2 beta", failure)
    assert read(text) == replace(WREN, local_memory=None, driver=None)


def test_several_devices_ask_which(read):
    text = PLATFORM + DEVICE * 2 + DEVICE.replace("W8", "W8 Plus").replace("16384 (", "512 (") + ENDING
    with pytest.raises(
        OptionError, match=r"paste.txt: .*--device NAME.*0: Wren W8 \(GPU, Aviary\); 1: Wren W8 Plus [^;]*$"
    ):
        read(text)
    assert [read(text, name).local_memory for name in ("0", "1", "pLUs", "wren w8")] == [
        16384,
        512,
        512,
        16384,
    ]
    for name, cause in (("wren", "2 of its"), ("owl", "none of its"), ("8", "none of its")):
        with pytest.raises(OptionError, match=cause):
            read(text, name)


def test_a_gpu_is_told_from_a_processor_of_the_same_maker(read):
    processor = DEVICE.replace("Wren W8", "Aviary Core").replace(" GPU", " CPU")
    text = PLATFORM + DEVICE + f"  Platform Name  {POCL}\n" + processor
    names = [read(text, each).name for each in ("gpu", "aviary", "CPU", "pocl")]
    assert names == ["Wren W8", "Wren W8", "Aviary Core", "Aviary Core"]
    with pytest.raises(OptionError, match="2 of its"):
        read(PLATFORM + DEVICE + processor, "aviary")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        bytes(range(256)),
        "Number of platforms 0\n",
        "Platform #0: Aviary\n `-- Device #0: Wren W8\n",
        "#define CL_DEVICE_NAME 0x102B\n#define CL_DEVICE_MAX_WORK_GROUP_SIZE 0x1004\n",
        "Mind the Local memory size 16384 of your board.\n",
        '{"name": "package", "version": 1}',
    ],
)
def test_what_is_not_clinfo_is_refused_by_name(read, data):
    with pytest.raises(OptionError, match=r"paste\.txt: it is neither"):
        read(data)


def test_known_faults_follow_the_driver(read):
    pocl = HUMAN.replace("Aviary", POCL)
    assert read(pocl).faults == {DIVERGENT_SUB_GROUPS}
    assert read(DEVICE.replace("3.0 wren", "3.0 PoCL HSTR: cpu")).faults == {DIVERGENT_SUB_GROUPS}
    assert not read(pocl.replace("4.2 beta", "3.1")).faults
    assert not read(HUMAN.replace("Aviary", "Clover")).trusts("amd_bitalign")


@pytest.mark.skipif(not SHARED.is_dir(), reason="other people's outputs are not part of the project")
@pytest.mark.parametrize(
    ("name", "device", "language", "widths", "items", "kibibytes", "floats"),
    [
        ("mali-g52-collapsed.txt", None, (2, 0), (8,), 384, 32, {16}),
        ("mali-g610-and-pocl.txt", "mali", (2, 0), (16,), 1024, 32, {16}),
        ("mali-g610-and-pocl.txt", "pocl", (1, 2), None, 4096, 512, {64}),
        ("adreno-650.txt", "650", (2, 0), (128,), 1024, 32, {16}),
        ("nvidia-gtx1650.txt", None, (3, 0), (32,), 1024, 48, {64}),
        ("apple-m4pro.txt", None, (1, 2), None, 256, 32, set()),
        ("amd-kaveri.amdclinfo.txt", "gpu", (2, 0), (64,), 256, 32, {64}),
        ("mesa-clover-palm.txt", None, (1, 1), None, 256, 32, set()),
        ("local-pocl.raw.txt", None, (3, 0), None, 4096, 512, {64}),
        ("local-pocl.json", None, (3, 0), None, 4096, 512, {64}),
    ],
)
def test_real_outputs(read, name, device, language, widths, items, kibibytes, floats):
    text = (SHARED / name).read_text()
    found = read(text, device)
    assert (found.language, found.sub_group_widths, found.max_work_group_size) == (language, widths, items)
    assert found.local_memory == kibibytes << 10
    assert {bits for bits in (16, 64) if found.has(f"cl_khr_fp{bits}")} == floats
    for damage in DAMAGE.values():
        assert read(damage(text), device) == found
