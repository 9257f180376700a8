import contextlib
import functools
import shutil

import pytest

from clport.device import DeviceError, Runtime, Worker, runtimes
from support import trees
from support.environment import unavailable
from support.registries import DownloadError

pytest.register_assert_rewrite("support.cases", "support.porting")


def _worker(find_runtime, *arguments):
    try:
        return Worker(find_runtime(*arguments))
    except DeviceError as error:
        unavailable(error)


@pytest.fixture(scope="session")
def pocl():
    with _worker(runtimes.pocl) as worker:
        yield worker


@pytest.fixture(scope="session")
def oclgrind():
    with _worker(runtimes.oclgrind) as worker:
        yield worker


@pytest.fixture(scope="session")
def intel():
    """`intel()`, or `intel(8)` for a native sub-group width of 8."""
    with contextlib.ExitStack() as workers:
        yield functools.cache(lambda width=None: workers.enter_context(_worker(runtimes.intel, width)))


@pytest.fixture(scope="session")
def clang():
    return shutil.which("clang") or unavailable("clang is not installed")


@pytest.fixture(scope="session")
def tree():
    """`tree("llama")` is the folder of that project's kernels, downloaded on first use."""

    def folder_of(name):
        try:
            return trees.fetch(trees.pins()[name])
        except DownloadError as error:
            unavailable(error)

    return folder_of


@pytest.fixture(scope="session")
def intel_in_rows(intel):
    """Intel's runtime as it comes: no sub-group spans two rows, and short work-groups have the right ids."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def at(width=None):
            settings = {
                **dict(intel(width).runtime.environment),
                "CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION": None,
            }
            return stack.enter_context(
                Worker(Runtime("Intel's CPU runtime, in rows", tuple(settings.items())))
            )

        yield at
