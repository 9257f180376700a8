"""OpenVINO and OpenCV, unmodified, on the system's PoCL."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from clport.device import icd
from layer.running import CLPORT_RUN, succeed
from support.environment import unavailable
from support.trees import CACHE

APPS = Path(__file__).with_name("apps")
SUB_GROUP_KERNELS = {
    "small": ["convolution_gpu_bfyx_os_iyx_osv16", "softmax_gpu_bf"],
    "plain": ["convolution_gpu_bfyx_os_iyx_osv16", "fully_connected_gpu_bs_f_bsv16_b1", "softmax_gpu_bf"],
    "separable": ["convolution_gpu_bfyx_depthwise_weights_lwg", "permute_tile_8x8_4x4"],
    "attention": ["gemm_tiled_opt", "softmax_gpu_bf"],
}
KERNELS_OF_2022 = {**SUB_GROUP_KERNELS, "attention": ["gemm_tiled_opt", "softmax_gpu_items_class_optimized"]}

PERMUTE_KERNELS = {
    (2, 16, 24, 1): ["f_y_axes", "ref", "tile_8x8_4x4"],
    (2, 16, 32, 32): ["f_y_axes", "ref", "tile_8x8_4x4", "xy_swap"],
    (1, 8, 8, 8): ["f_y_axes", "ref", "tile_8x8_4x4", "xy_swap"],
}
MODELS = {"resnet18": "timm/resnet18.a1_in1k", "distilbert": "distilbert/distilbert-base-uncased"}


@pytest.fixture
def run_app(outside):
    listed = icd.SYSTEM_VENDORS / "pocl.icd"
    if not listed.exists():
        unavailable("the system has no PoCL; install pocl-opencl-icd")
    # With `CI`, OpenVINO sends no telemetry.
    environment = {**outside, "OCL_ICD_VENDORS": str(listed), "CI": "true", "OPENCV_OPENCL_CACHE_ENABLE": "0"}

    def run(flags, script, *arguments, python=sys.executable):
        command = [*CLPORT_RUN, "--as", "intel", "--as-gpu", *flags, "--", python, APPS / script, *arguments]
        done = succeed(command, environment)
        print(done.stdout, done.stderr)
        assert "[CP119]" not in done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


def require(module):
    if not find_spec(module):
        unavailable(f"{module} is not installed; it is in the `apps` extra")


def check_network(found, name, kernels=SUB_GROUP_KERNELS):
    assert found[name]["error"] < 1e-4
    assert {f"{each}__f32" for each in kernels[name]} <= set(found[name]["kernels"])


def test_small_network_takes_openvinos_sub_group_kernels(run_app):
    require("openvino")
    check_network(run_app([], "networks.py", "small"), "small")


@pytest.mark.slow
@pytest.mark.parametrize("name", SUB_GROUP_KERNELS)
@pytest.mark.parametrize("flags", [[], ["--target", "mali-g52"]], ids=["pocl", "mali-g52"])
def test_networks_match_openvinos_cpu_plugin(run_app, flags, name):
    require("openvino")
    check_network(run_app(flags, "networks.py", name), name)


@pytest.mark.slow
@pytest.mark.parametrize("name", SUB_GROUP_KERNELS)
def test_openvino_2022_takes_the_device_for_intels(run_app, name):
    python = os.environ.get("CLPORT_TEST_OPENVINO_2022")
    if not python:
        unavailable("CLPORT_TEST_OPENVINO_2022 names no Python that has openvino 2022.2")
    check_network(run_app(["--vendor-id"], "networks.py", name, python=python), name, KERNELS_OF_2022)


@pytest.mark.slow
@pytest.mark.parametrize("shape", PERMUTE_KERNELS, ids=lambda shape: "x".join(map(str, shape)))
def test_every_order_of_a_transpose_is_right(run_app, shape):
    require("openvino")
    found = run_app([], "transposes.py", *map(str, shape))
    assert found["wrong"] == []
    assert {f"permute_{each}__f32" for each in PERMUTE_KERNELS[shape]} <= set(found["kernels"])


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_pretrained_models_match_openvinos_cpu_plugin(run_app, name):
    for module in ("openvino", "huggingface_hub", "safetensors"):
        require(module)
    from huggingface_hub import hf_hub_download

    weights = hf_hub_download(MODELS[name], "model.safetensors", cache_dir=CACHE / "downloads" / "models")
    found = run_app([], "pretrained.py", name, weights)
    assert found["error"] < 1e-4
    assert found["best"] == found["expected_best"]


@pytest.mark.slow
def test_opencv_takes_its_intel_paths(run_app, tmp_path):
    require("cv2")
    errors = run_app(["--capture", tmp_path], "opencv_paths.py")
    assert max(errors.values()) < 1e-4
    launched = "".join(each.read_text() for each in tmp_path.glob("*.launch.toml"))
    assert "intelblas_gemm_buffer_NN_sp" in launched
    assert "intelblas_gemm_buffer_NT" in launched
    # OpenCV tries one fast convolution after another, until one agrees with its basic kernel.
    assert launched.count('kernel = "U_') == 1
