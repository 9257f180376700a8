"""Finds the host code that keeps ported kernels from other vendors' devices."""

import re
from collections.abc import Iterator

from clport.base.diagnostics import Code, Diagnostic, Report, is_silenced
from clport.base.source import Sources
from clport.scan.host_text import HostText, If, Span
from clport.targets import vendor_options

PYTHON_SUFFIXES = frozenset({".py"})
SUFFIXES = PYTHON_SUFFIXES | {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"}

_OPENCL = re.compile(r"OpenCL|OPENCL|opencl|ocl::|\bCL_|\bcl(?:_[a-z]|::|[A-Z]|\.h)|-cl-")
_VENDORS = r"intel|nvidia|amd|advanced micro devices|arm|mali|qualcomm|adreno|apple|imagination|powervr"
_VENDOR_NAME = re.compile(
    rf"(?:{_VENDORS})(?:[ ,.]|\((?:r|tm)\)|corporation|inc|cuda|opencl|hd|graphics|technologies|ltd)*",
    re.IGNORECASE,
)
_ID = r"(?:0x0*(?:8086|10de|1002|13b5|5143)|32902|4318)u?\b"
_ID_TEST = re.compile(rf"(?:[=!]=\s*|\bcase\s+){_ID}|\b{_ID}\s*[=!]=", re.IGNORECASE)
_OPERAND = r"(?:\w|\.|->|::|\(\)|<\w+>){1,200}"
_COMPARISON = re.compile(rf'({_OPERAND}|(?<!")"+)\s*[=!]=\s*({_OPERAND}|"+)')
_NO_VENDOR = re.compile(
    r'0|1|null(ptr)?|none|true|false|""|.*(npos|unknown\w*|success|end\(\))', re.IGNORECASE
)
_VENDOR_WORD = re.compile(r"vendor(?!.*(?:pos|len|size|count|ptr|dir|path))", re.IGNORECASE)
_QUERY = re.compile(r"CL_(?:DEVICE|PLATFORM)_VENDOR\w*$|VX_ID_")  # not tests of a vendor
_PREDICATE = re.compile(rf"\bis_?(?:{_VENDORS})\s*\(\s*\)", re.IGNORECASE)
_SUBJECT = re.compile(r"vendor|platform|dev", re.IGNORECASE)
_SEARCH = re.compile(r"[=!]=|\bin\b|str\w*(?:str|cmp)|find|compare|contains|starts_?with|search|match")
_EXTENSION = re.compile(r" ?(cl_(?:intel|nv|amd|arm|qcom|img|apple|APPLE)_\w+) ?")
_OPTION = re.compile(r"(?<![\w-])-[\w-]+")
_VENDOR_GUARD = re.compile(rf"vendor|(?<![a-z])(?:is|cl_)?(?:{_VENDORS}|nv|qcom)", re.IGNORECASE)

_ASSERTION = re.compile(r"\b\w*(?:assert|require)\w*\b\s*[^\s=]|\bCHECK\b", re.IGNORECASE)
_STOP = re.compile(
    r"\b(?:throw|raise|continue|_?exit|abort|\w*(?:ABORT|FATAL|THROW)\w*|CV_Error)\b"
    r"|\breturn\s+(?:-\s*\w|EXIT_FAILURE|CL_(?!SUCCESS|TRUE|FALSE))"
)
_REFUSAL = re.compile(
    r"\breturn\s+(?:false|False|NULL|nullptr|None)\b|\b(?:is_?)?(?:ok|valid|usable|suitable)\s*=\s*[fF]alse"
)
_COMPLAINT = re.compile(r"err|fail|warn|reason", re.IGNORECASE)
_ABSENT = re.compile(r"\bnot\s+in\b|==\s*(?:[\w:]*npos|NULL|nullptr|-1|0|false|False)\b|<\s*0|\bis\s+None")
_NOT = re.compile(r"\s*(?:!(?!=)|not\b)")
_ASSIGNED = re.compile(r"(\w+)\s*=(?!=)")
_JUNCTION = re.compile(r"&&|\|\||\band\b|\bor\b")


def check(name: str, text: str, is_python: bool) -> tuple[Diagnostic, ...]:
    if not _OPENCL.search(text):
        return ()
    host, report = HostText(text, is_python), Report(Sources(name, text))
    advice = "test for the extensions and limits that the kernels need"
    for offset, is_mismatch in _vendor_tests(host):
        if _rejects_device(host, offset, is_mismatch):
            report.warning(Code.VENDOR_TEST, offset, "this turns a device away for its vendor", advice)
        elif not _PREDICATE.match(host.code, offset):  # a predicate is reported at its definition
            report.note(Code.VENDOR_TEST, offset, "this depends on the device's vendor", advice)
    for offset, extension in _requirements(host):
        advice = "require it only for kernels that are not ported"
        report.warning(Code.REQUIRED_EXTENSION, offset, f"a device without `{extension}` is refused", advice)
    for offset, option in _options(host):
        advice = "pass it only to that vendor's devices"
        report.warning(Code.VENDOR_OPTION, offset, f"only one vendor's compiler takes `{option}`", advice)
    by_line = {(each.line, each.code, each.message): each for each in reversed(report.diagnostics)}
    found = reversed(by_line.values())
    return tuple(each for each in found if not is_silenced(each.code, each.source_line.replace("#", "//")))


def _vendor_tests(host: HostText) -> Iterator[tuple[int, bool]]:
    """Yields the offset of each test of a vendor, and whether it is true of another vendor's device."""
    for found in _ID_TEST.finditer(host.code):
        if re.search(r"ven|platform|dev", host[host.statement(found.start())], re.IGNORECASE):
            yield found.start(), "!=" in found[0]
    for span in {host.statement(found.start()) for found in _VENDOR_WORD.finditer(host.code)}:
        for found in _COMPARISON.finditer(host.code, *span):
            sides = found.groups()
            is_vendor = any(_VENDOR_WORD.search(side) for side in sides)
            if is_vendor and not any(_NO_VENDOR.fullmatch(side) or _QUERY.match(side) for side in sides):
                yield found.start(), "!=" in found[0]
    for span, content in host.strings:
        if _VENDOR_NAME.fullmatch(content):
            term = _term(host, span.start)
            if _SEARCH.search(term) and _SUBJECT.search(term):
                is_ordering = bool(re.search(r"cmp|compare", term))  # these return zero for a match
                is_unequal = bool(re.search(r'!=\s*"|"\s*!=', term))
                yield span.start, is_unequal or _is_negated(term) != is_ordering
    for found in _PREDICATE.finditer(host.code):
        yield found.start(), _is_negated(_term(host, found.start()))


def _rejects_device(host: HostText, offset: int, is_mismatch: bool) -> bool:
    if _is_asserted(host, offset):
        return True
    branch = _testing(host, offset)
    if branch is None:
        return False
    body = _own_statements(host, branch.body if is_mismatch else branch.otherwise)
    return bool(_STOP.search(body) or _REFUSAL.search(body))


def _requirements(host: HostText) -> Iterator[tuple[int, str]]:
    for span, content in host.strings:
        if not (extension := _EXTENSION.fullmatch(content)):
            continue
        tests = [span.start]
        before = host.code[host.statement(span.start).start : span.start]
        if not _testing(host, span.start) and (flag := _ASSIGNED.search(before)):
            is_inverted = _is_negated(_term(host, span.start).partition("=")[2])
            later = re.compile(rf"\b{flag[1]}\b").finditer(host.code, span.end)
            tests += [] if is_inverted else [each.start() for each in later]
        yield from ((offset, extension[1]) for offset in tests if _stops_without(host, offset))


def _stops_without(host: HostText, offset: int) -> bool:
    is_negated = _is_negated(_term(host, offset))
    if _is_asserted(host, offset):
        return not is_negated
    if not (branch := _testing(host, offset)):
        return False
    body = _own_statements(host, branch.body if is_negated else branch.otherwise)
    # A bare `return false` is how a host declines one fast path, and takes another.
    return bool(_STOP.search(body) or (_REFUSAL.search(body) and _COMPLAINT.search(body)))


def _options(host: HostText) -> Iterator[tuple[int, str]]:
    for span, _ in host.strings:
        for found in _OPTION.finditer(host.text, *span):
            if not (row := vendor_options.row_of(found[0])) or not row.is_opencl_only:
                continue
            tests = [each.test for each in host.ifs if each.body.holds(span.start)]
            statement = host.statement(span.start)
            if re.search(r"\?|\bif\b", host[statement]):
                tests += [Span(statement.start, span.start), Span(span.end, statement.end)]
            is_guarded = any(_VENDOR_GUARD.search(host.text, *test) for test in tests)
            if not is_guarded and not _testing(host, span.start):
                yield found.start(), found[0]


def _testing(host: HostText, offset: int) -> If | None:
    return next((each for each in host.ifs if each.test.holds(offset)), None)


def _is_asserted(host: HostText, offset: int) -> bool:
    before = host.code[host.statement(offset).start : offset].lstrip()
    return bool(_ASSERTION.match(before + "_")) and not _ASSIGNED.search(before)


def _term(host: HostText, offset: int) -> str:
    """Returns the operand of `&&` or `||` that holds the offset."""
    branch = _testing(host, offset)
    start, end = branch.test if branch else host.statement(offset)
    before, after = _JUNCTION.split(host.code[start:offset])[-1], _JUNCTION.split(host.code[offset:end])[0]
    return before + after


def _is_negated(term: str) -> bool:
    inner = re.sub(r"^(?:\s|\(|\w*(?:assert|require|check)\w*)*", "", term, flags=re.IGNORECASE)
    return bool(_NOT.match(inner)) != bool(_ABSENT.search(term))


def _own_statements(host: HostText, body: Span) -> str:
    """Returns a body up to its first inner branch or loop, since what follows may not run."""
    return re.split(r"\b(?:if|for|while|switch)\b", host[body], maxsplit=1)[0]
