import pytest

from clport.device import DriverMessage
from clport.device.logs import parse_build_log, parse_findings

SOURCE = b"#define M(x) (x+oops)\n\nkernel void k(global int* o) {\n o[0]=M(1);\n}\n"
POCL_FILE = "/home/a b/.cache/pocl/kcache/tempfile_RpanxB.cl"


@pytest.mark.parametrize(
    "log",
    [
        f"error: {POCL_FILE}:4:7: no 'oops'",
        f"error: {POCL_FILE}:4:7 <Spelling={POCL_FILE}:1:17>: no 'oops'",
        f"error: {POCL_FILE}:4:7: no 'oops'\nerror: {POCL_FILE}:4:7: no 'oops'",
        "Compilation started\n12:4:7: error: no 'oops'\n    4 |  o[0]=M(1);\n      |       ^~~~\n",
        "input.cl:4:7: fatal error: no 'oops'\n o[0]=M(1);\n      ^\n",
        "<kernel>:4:7: error: no 'oops'\r\nerror: o[0]=M(1);\r\n      ^\r\n",
    ],
    ids=["pocl", "pocl-macro", "pocl-twice", "intel", "oclgrind", "nvidia-quoting-a-label"],
)
def test_error_is_placed(log):
    assert parse_build_log(log, SOURCE) == (DriverMessage("error", "no 'oops'", 4, 7),)


@pytest.mark.parametrize(
    ("log", "severity", "text"),
    [
        ("ptxas fatal   : Unresolved extern function 'f'", "error", "Unresolved extern function 'f'"),
        ("ptxas application ptx input, line 2; error   : Unknown symbol 'x'", "error", "Unknown symbol 'x'"),
        ("ptxas warning : Stack size is unknown", "warning", "Stack size is unknown"),
        ("/usr/include/opencl-c.h:2:22: note: here", "note", "/usr/include/opencl-c.h:2:22: here"),
        ("<kernel>:99:1: error: past the end", "error", "<kernel>:99:1: past the end"),
    ],
)
def test_message_outside_the_source_has_no_place(log, severity, text):
    assert parse_build_log(log, SOURCE) == (DriverMessage(severity, text),)


def test_chatter_is_not_a_message():
    log = "Linking done\nremark: <unknown>:0:0: 9 instructions\nptxas info    : Used 8 registers\n"
    assert parse_build_log(log, SOURCE) == ()


def test_columns_count_characters():
    (message,) = parse_build_log("<kernel>:2:10: error: x", "\r\n/* é */ x".encode())
    assert (message.line, message.column) == (2, 9)


def test_findings_are_split_and_printing_is_not_one():
    race = "Write-write data race at global memory address 0x10\n\tKernel: k\n\t\n\tFirst entity: 1"
    fatal = "OCLGRIND FATAL ERROR (WorkItem.cpp:1)\nUnsupported instruction: freeze"
    assert parse_findings(f"1 warning generated.\n\nhello\n\n{race}\n\t\n\n{fatal}\n") == (race, fatal)
