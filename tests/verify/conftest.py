import pytest

from clport.device import DeviceError, runtimes
from support.environment import unavailable


@pytest.fixture(scope="module")
def drivers():
    """All three runtimes are installed, and the embedded PoCL is the default device."""
    try:
        pocl, *_ = runtimes.pocl(), runtimes.intel(), runtimes.oclgrind()
    except DeviceError as error:
        unavailable(error)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in pocl.environment:
            if value is None:
                patch.delenv(name, raising=False)
            else:
                patch.setenv(name, value)
        yield
