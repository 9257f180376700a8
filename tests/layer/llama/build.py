"""Builds llama.cpp, unmodified, from the source distribution that corpus/trees.toml pins."""

import shutil
import subprocess
from dataclasses import replace

from support import trees
from support.environment import unavailable

TOOLS = ("llama-perplexity", "llama-quantize", "llama-bench", "test-backend-ops")
_OPTIONS = {
    "GGML_OPENCL": "ON",
    "GGML_OPENCL_USE_ADRENO_KERNELS": "OFF",
    # So that the programs can be copied to a machine with a GPU.
    "GGML_NATIVE": "OFF",
    "GGML_OPENMP": "OFF",
    "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
    "LLAMA_OPENSSL": "OFF",
    "LLAMA_BUILD_SERVER": "OFF",
    "LLAMA_BUILD_APP": "OFF",
    "LLAMA_BUILD_EXAMPLES": "OFF",
    # All the arithmetic is in ggml. The rest builds far sooner with no optimisation.
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG",
}


def source():
    kernels = trees.pins()["llama"]
    root = kernels.root.removesuffix("/ggml/src/ggml-opencl/kernels")
    return trees.fetch(replace(kernels, name="llama.cpp", root=root, keep=["*"]), trees.CACHE, "programs")


def programs():
    """Returns the folder that has `TOOLS`, after building what is out of date."""
    if not (shutil.which("cmake") and shutil.which("c++")):
        unavailable("llama.cpp needs cmake and a C++ compiler")
    folder = source().with_name("llama.cpp-build")
    optimised = folder / "optimised.cmake"
    folder.mkdir(exist_ok=True)
    optimised.write_text("add_compile_options(-O2)\n")
    options = {**_OPTIONS, "CMAKE_PROJECT_ggml_INCLUDE": optimised}
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    subprocess.run(["cmake", "-S", source(), "-B", folder, *definitions], check=True)
    subprocess.run(["cmake", "--build", folder, "--parallel", "2", "--target", *TOOLS], check=True)
    return folder / "bin"
