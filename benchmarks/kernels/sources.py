"""Gathers the outside kernels in one small folder, which can be taken to a machine with no network.

A kernel's text is never changed. Other large kernels of its program are left out, to shorten builds.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from .layer import BATCH, Layer, read_layer

ROOT = Path(__file__).resolve().parents[2]
GEMM, CONVOLUTION = "intel_gemm.cl", "convolution_gpu_bfyx_f16.cl"
MUL_MV, SOFTMAX, RMS_NORM = "mul_mv_q4_0_f32.cl", "softmax_4_f32.cl", "rms_norm.cl"


class SourceError(Exception):
    pass


def prepare(folder, python, names=(GEMM, MUL_MV, SOFTMAX, RMS_NORM, CONVOLUTION)):
    """Gathers the sources, and returns a message for each that it could not get. `python` has OpenVINO."""
    folder.mkdir(parents=True, exist_ok=True)
    failures = []
    for name in names:
        try:
            (folder / name).write_text(_source(name, python), encoding="utf-8")
        except SourceError as error:
            failures.append(f"{name}: {error}")
    return failures


def _source(name, python):
    if name == CONVOLUTION:
        return _convolution(python)
    if name == GEMM:
        whole = _from_tree("opencv", f"core/src/opencl/{GEMM}")
        return whole[: whole.index("#undef VEC_SIZE")] + "#endif\n"
    return _from_tree("llama", name)


def _from_tree(tree, path):
    sys.path.append(str(ROOT / "tests"))
    from support import registries, trees  # late: they need packages that a run does not

    try:
        return (trees.fetch(trees.pins()[tree]) / path).read_text(encoding="utf-8")
    except registries.DownloadError as error:
        raise SourceError(error) from error


def _convolution(python):
    """Captures a convolution as OpenVINO compiles a network, since it writes its programs at run time."""
    script, wanted = Path(__file__).with_name("compile_convolutions.py"), Layer()
    with tempfile.TemporaryDirectory() as captured:
        command = [sys.executable, "-m", "clport", "run", "--as", "intel", "--as-gpu", "--capture", captured]
        command += ["--", python, script, *map(str, (BATCH, wanted.channels, wanted.side))]
        done = subprocess.run(command, capture_output=True, text=True)
        programs = [path.read_text(encoding="utf-8") for path in Path(captured).glob("program-*.cl")]
    found = [(layer, text) for each in programs for text in _kernels(each) if (layer := read_layer(text))]
    if found:
        return max(found, key=lambda each: each[0].output_pad)[1]  # from the middle of the chain
    if done.returncode:
        last_words = done.stderr.strip().rpartition("\n")[2]
        raise SourceError(f"{last_words}; --python must name an interpreter that has openvino 2026.5.1")
    raise SourceError("OpenVINO chose other kernels on this device")


def _kernels(program):
    """Splits a program into its kernels, each with the helpers that all of them share."""
    shared, *kernels = re.split(r"^(?=#define KERNEL\()", program, flags=re.MULTILINE)
    return [shared + kernel for kernel in kernels]
