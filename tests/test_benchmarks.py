"""The benchmark at its small scale, where only the results count."""

import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.kernels import report, sources, workloads
from clport.device.process import child_environment
from support.environment import ROOT


def benchmark(worker, saved, *arguments):
    command = [sys.executable, "-m", "benchmarks.kernels", "--scale=small", "--rounds=1", "--jobs=1"]
    environment = child_environment(worker.runtime)
    done = subprocess.run(
        [*command, "--json", saved, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert saved.exists(), done.stderr
    return done, json.loads(saved.read_text())


def test_hand_ports_are_right_beside_a_variant_that_fails(pocl, tmp_path):
    (tmp_path / sources.SOFTMAX).write_text("kernel void kernel_soft_max_4() { undeclared(); }")
    chosen = ["--cases", "llama-*", "opencv-*", "--variants", "hand:*", "local", "--sources", tmp_path]
    done, results = benchmark(pocl, tmp_path / "results.json", *chosen)
    assert len(results["cases"]) == 4
    for case in results["cases"]:
        assert [name for name, each in case["variants"].items() if "failure" in each] == ["local"]
        assert report.BEST in report.times_of(case)
    assert done.returncode == 1
    assert "Failed: llama-softmax, local" in done.stdout


def test_a_wrong_or_missing_output_is_a_fault():
    workload = workloads.gemm(np.random.default_rng(0), is_small=True)
    product = workload.arguments[0] @ workload.arguments[1]
    assert workload.fault(product) is None
    assert "error" in workload.fault(product * 1.01)
    product[-1, -1] = np.nan
    assert "finite" in workload.fault(product)


def test_a_failure_leaves_no_mean():
    def case(port):
        variants = {"hand:SLOW": {"ms": 9}, "hand:FAST": {"ms": 2}, "nvidia": port}
        return {"name": "", "is_outside": True, "shuffles_in_loop": False, "variants": variants}

    def table(*ports):
        about = dict.fromkeys(("device", "driver", "scale", "rounds"))
        return report.markdown({**about, "cases": [case(port) for port in ports]})

    assert "| Geometric mean | 2.00 |" in table({"ms": 2}, {"ms": 8})
    assert "| Geometric mean | - |" in table({"ms": 2}, {"failure": "wrong result"})


@pytest.mark.slow
def test_every_variant_is_right(intel, tmp_path):
    """PoCL would take many minutes over the ports with hundreds of barriers."""
    cases = ["*"] if find_spec("openvino") else ["gemm-*", "opencv-*", "llama-*"]
    chart = tmp_path / "chart.svg"
    done, results = benchmark(intel(), tmp_path / "results.json", "--chart", chart, "--cases", *cases)
    assert report.failures(results) == []
    assert done.returncode == 0, done.stderr
    assert "opencv-gemm" in chart.read_text()
