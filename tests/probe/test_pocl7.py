"""PoCL 7.1 claims Intel's and Khronos's sub-groups, and gets them wrong under divergence."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clport.device import Worker, runtimes
from clport.targets.lookup import read_profile
from clport.targets.profile import DIVERGENT_SUB_GROUPS
from support.cases import all_cases, defines_of, digest, run_case
from support.environment import ROOT, unavailable
from support.porting import must_port

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def library():
    prefix = Path(os.environ.get("CLPORT_TEST_POCL7") or ROOT / ".cache" / "pocl7")
    library = prefix / "lib" / "libpocl.so"
    if not library.exists():
        micromamba = shutil.which("micromamba") or unavailable("micromamba is not installed")
        subprocess.run(
            [micromamba, "create", "-y", "-p", prefix, "-c", "conda-forge", "pocl-cpu=7.1"], check=True
        )
    return str(library)


@pytest.fixture(scope="module")
def worker(library):
    with Worker(runtimes.driver(library)) as worker:
        yield worker


@pytest.fixture(scope="module")
def probed(library, tmp_path_factory):
    saved = tmp_path_factory.mktemp("profile") / "pocl7.toml"
    command = [sys.executable, "-m", "clport", "devices", "--probe", "--save", saved, "--format", "json"]
    output = subprocess.check_output(command, env={**os.environ, "OCL_ICD_VENDORS": library})
    return json.loads(output)["devices"][0]["probe"], read_profile(saved)


def test_kernels_show_the_fault(probed):
    report, profile = probed
    assert [each["name"] for each in report["failures"] if each["kind"] == "fault"] == [DIVERGENT_SUB_GROUPS]
    assert profile.faults == {DIVERGENT_SUB_GROUPS}
    assert profile.has("cl_intel_subgroups")
    assert profile.trusts("sub_group_reduce_add")
    assert "sub_group_broadcast_first" in profile.missing


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
@pytest.mark.parametrize("target", ["profile", "auto"])
def test_port_matches(probed, worker, case, target):
    chosen = probed[1] if target == "profile" else target
    port = must_port(case.source, target=chosen, defines=defines_of(case.source) or None)
    assert digest(run_case(worker, port.text)) == case.expected
