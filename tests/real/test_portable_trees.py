"""Which of other projects' kernels are ported although they name no sub-group, and why."""

import re

import pytest

from clport.compiler import pipeline
from clport.compiler.analysis.lockstep.evidence import HINT, evidence_in
from clport.compiler.compilation import Compilation
from clport.compiler.versions import Analyses
from clport.options import Options

pytestmark = pytest.mark.slow

RETURNS = "work-items past the last row return before a barrier"
RELOADS = "a tile is stored again while others read it, unless the work-group is wider than a wave"
CAUSES = {
    "darktable": {},
    "piglit": {},
    "opencv": {
        "cascadedetect.cl": "the count of candidates is read with no barrier after or before its updates",
        "nlmeans.cl": "the first work-item reads the last four sums while the others store the next pixel's",
    },
    "llama": {
        "argsort.cl": "work-items past the padded row return before a barrier",
        "flash_attn_f16.cl": RELOADS,
        "flash_attn_f32.cl": RELOADS,
        "gemm_moe_mxfp4_q8_1_dp4a.cl": RETURNS,
        "gemm_moe_q4_0_q8_1_dp4a.cl": RETURNS,
        "gemm_moe_q4_k_q8_1_dp4a.cl": RETURNS,
        "gemm_moe_q6_k_q8_1_dp4a.cl": RETURNS,
        "gemm_moe_q8_1_dp4a.cl": RETURNS,
    },
}
HASHCAT_DEFINES = {
    "KERNEL_STATIC": "1",
    "INCLUDE_PATH": ".",
    "XM2S(x)": "#x",
    "M2S(x)": "XM2S(x)",
    "VENDOR_ID": "8",
    "DEVICE_TYPE": "4",
    "LOCAL_MEM_TYPE": "1",
    "VECT_SIZE": "1",
    "FIXED_LOCAL_SIZE": "8",
    "KERN_TYPE": "0",
    "ATTACK_EXEC": "11",
    "ATTACK_KERN": "0",
    "SCRYPT_N": "1024",
    "SCRYPT_R": "1",
    "SCRYPT_P": "1",
    "SCRYPT_TMTO": "2",
    "SCRYPT_TMP_ELEM": "8",
    "DGST_ELEM": "4",
    **{f"DGST_R{each}": str(each) for each in range(4)},
}
"""As its host builds for a GPU, on which its tables lie in local memory."""
_HASHCAT_TABLE = re.compile(r"LOCAL_VK\s+\w+\s+([a-zA-Z_]+?)\d*\b")


def has_evidence(path, text, defines=None):
    compilation = Compilation(str(path), text, Options(defines=defines, include_dirs=(path.parent,)))
    with pipeline.reporting(compilation.report):  # which allows for deep expressions
        return bool(evidence_in(Analyses().unit(compilation.program, (), compilation.options)))
    raise AssertionError(compilation.diagnostics)


def sources(folder):
    return {path: path.read_text(errors="replace") for path in sorted(folder.rglob("*.cl"))}


@pytest.mark.parametrize("name", CAUSES)
def test_each_file_with_evidence_has_a_cause(tree, name):
    suspects = {path: text for path, text in sources(tree(name)).items() if HINT.search(text)}
    assert len(suspects) > 10
    assert {path.name for path, text in suspects.items() if has_evidence(path, text)} == set(CAUSES[name])


def test_hashcat_has_one(tree):
    """Its 527 files with local memory repeat a few sets of tables. This takes the shortest file for each.

    In m22100, the first work-item stores the next keys while the others may still read the last.
    """
    by_tables = {}
    for path, text in sorted(sources(tree("hashcat")).items(), key=lambda each: len(each[1])):
        if tables := frozenset(_HASHCAT_TABLE.findall(text)):
            by_tables.setdefault(tables, (path, text))
    assert len(by_tables) > 20
    found = [path.name for path, text in by_tables.values() if has_evidence(path, text, HASHCAT_DEFINES)]
    assert found == ["m22100-pure.cl"]
