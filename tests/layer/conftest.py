import json
import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from clport.base import resources
from clport.device import DeviceError, runtimes
from clport.layer.session import Session
from clport.target_lookup import find_profile
from clport.targets import storage
from layer.running import environment_under, succeed
from support.environment import unavailable


@pytest.fixture(scope="session")
def compiler():
    if sys.platform != "linux":
        pytest.skip("`clport run` needs Linux")
    if not Path("/usr/include/CL/cl_icd.h").exists():
        unavailable("Khronos's headers are missing; install opencl-c-headers and ocl-icd-opencl-dev")
    return shutil.which("cc") or shutil.which("clang") or unavailable("there is no C compiler")


@pytest.fixture(scope="session")
def outside(compiler, tmp_path_factory):
    """The environment that `clport run` is started in."""
    try:
        chosen = dict(runtimes.pocl().environment)
    except DeviceError as error:
        unavailable(error)
    cache = tmp_path_factory.mktemp("cache")
    for name in ("grammar", "shims"):  # slow to make, and not the layer's
        if shared := resources.cache_folder(name):
            (cache / name).symlink_to(shared)
    variables = {**os.environ, **chosen, "CLPORT_CACHE_DIR": str(cache)}
    return {name: value for name, value in variables.items() if value is not None}


@pytest.fixture(scope="session")
def inside(outside):
    return environment_under([], outside)


@pytest.fixture
def session(inside, tmp_path):
    """Returns the session for a compile server in this process, with an empty cache."""
    (tmp_path / "cache").mkdir()
    given = shlex.split(inside["CLPORT_LAYER_SERVER"])[-4]
    return Session(*json.loads(given))._replace(cache=str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def build_host(compiler, tmp_path_factory):
    def build(*flags):
        host, sources = tmp_path_factory.mktemp("host") / "host", Path(__file__).with_name("host").glob("*.c")
        succeed([compiler, "-Wall", "-Werror", "-pthread", *sources, "-o", host, *flags, "-lOpenCL"], None)
        return host

    return build


@pytest.fixture(scope="session")
def host_path(build_host):
    return build_host()


@pytest.fixture
def host(host_path, inside, tmp_path):
    """Returns `host(scenario, *arguments)`, which runs under the layer in `tmp_path` and must succeed."""
    return lambda *words, environment=inside: succeed([host_path, *words], environment, cwd=tmp_path)


@pytest.fixture
def warps(tmp_path):
    """Returns the flags under which PoCL stands in for a device with warps."""
    profile = replace(find_profile("mali-t860", None), sub_group_widths=(32,), max_work_group_size=256)
    (tmp_path / "warps.toml").write_text(storage.dumps(profile))
    return ["--target", tmp_path / "warps.toml"]
