"""How much of llama.cpp's tree builds after porting, of the files that Intel's runtime builds as they are."""

import os

import pytest

import clport
from clport.device import DeviceError, Worker

pytestmark = pytest.mark.slow

NEED_MORE = """argsort
    flash_attn_f16 flash_attn_f32 flash_attn_f32_f16 flash_attn_f32_q4_0 flash_attn_f32_q8_0
    flash_attn_pre_f16 gemm_moe_mxfp4_f32_ns gemm_moe_q4_0_f32_ns gemm_moe_q4_1_f32_ns gemm_moe_q4_k_f32_ns
    gemm_moe_q5_0_f32_ns gemm_moe_q5_1_f32_ns gemm_moe_q5_k_f32_ns gemm_moe_q6_k_f32_ns gemm_moe_q8_0_f32_ns
    gemm_xmem_f16_f32_os8 gemv_noshuffle_q1_0_f32 gemv_noshuffle_q4_0_f32 gemv_noshuffle_q4_0_f32_32b_trans
    gemv_noshuffle_q4_0_f32_spec gemv_noshuffle_q8_0_f32 rope sdpa_xmem_f32_f16_os8""".split()
"""Intel's runtime refuses these: they need the host's macros, Adreno's types or a laxer compiler."""


def test_intel_refuses_those_that_are_left_out(tree, intel):
    sources = ((tree("llama") / f"{name}.cl").read_text(encoding="utf-8") for name in NEED_MORE)
    assert not any(intel().build(source, "-cl-std=CL3.0").ok for source in sources)


def first_error(path, worker):
    port = clport.rewrite(path.read_text(encoding="utf-8"), filename=path)
    if not port.ok:
        return next(each.message for each in port.diagnostics if each.severity == "error")
    try:
        built = worker.build(port.text, port.build_options)
    except DeviceError as error:
        return str(error)
    return None if built.ok else next(each.text for each in built.messages if each.severity == "error")


def test_ports_build(tree, request):
    paths = [path for path in sorted(tree("llama").glob("*.cl")) if path.stem not in NEED_MORE]
    with Worker() if os.environ.get("CLPORT_TEST_NVIDIA") else request.getfixturevalue("pocl") as worker:
        errors = {path.name: error for path in paths if (error := first_error(path, worker))}
    print(f"{len(paths) - len(errors)} of {len(paths)} build", errors)
    assert len(paths) == 158
    assert len(paths) - len(errors) >= 150, errors
