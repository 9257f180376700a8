"""llama.cpp, unmodified, under `clport run` against its own backend for processors."""

import re
import subprocess
from importlib.util import find_spec

import pytest

from clport.device import icd
from layer.llama import build
from layer.running import CLPORT_RUN
from support.environment import unavailable
from support.trees import CACHE

pytestmark = pytest.mark.slow


def output(command, environment=None):
    words = list(map(str, command))
    done = subprocess.run(words, env=environment, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def programs():
    return build.programs()


@pytest.fixture(scope="module")
def model(programs, tmp_path_factory):
    if not all(map(find_spec, ("gguf", "huggingface_hub", "safetensors"))):
        unavailable("the `apps` extra is not installed")
    from huggingface_hub import hf_hub_download

    from layer.llama import models

    files = [
        hf_hub_download(models.NAME, each, cache_dir=CACHE / "downloads" / "models") for each in models.FILES
    ]
    folder = tmp_path_factory.mktemp("model")
    models.pretrained(files[0].removesuffix(models.FILES[0]), folder / "f16.gguf")
    output([programs / "llama-quantize", folder / "f16.gguf", folder / "q4_0.gguf", "Q4_0"])
    return folder / "q4_0.gguf"


def perplexity(log):
    return float(re.search(r"Final estimate: PPL = (\S+)", log)[1])


def test_a_small_model_has_the_processors_perplexity_on_pocl(programs, model, outside, tmp_path):
    listed = icd.SYSTEM_VENDORS / "pocl.icd"
    if not listed.exists():
        unavailable("the system has no PoCL; install pocl-opencl-icd")
    caches = dict.fromkeys(("POCL_CACHE_DIR", "GGML_OPENCL_KERNEL_CACHE_DIR"), str(tmp_path))
    environment = {**outside, **caches, "OCL_ICD_VENDORS": str(listed)}
    text = build.source() / "CONTRIBUTING.md"
    command = [
        programs / "llama-perplexity",
        "-v",
        "-m",
        model,
        "-f",
        text,
        "-c",
        256,
        "--chunks",
        8,
        "-b",
        256,
    ]
    expected = perplexity(output([*command, "--device", "none"]))
    log = output([*CLPORT_RUN, "-q", "--as", "intel", "--as-gpu", "--", *command, "-ngl", 99], environment)
    print(
        *re.findall(r".*(?:calculating perplexity|Final estimate).*", log),
        f"on the CPU: {expected}",
        sep="\n",
    )
    assert "offloaded 31/31 layers" in log
    assert perplexity(log) == pytest.approx(expected, rel=0.01)
