"""The ways in which a job on a device fails."""

from clport.device.jobs import BuildResult


class DeviceError(Exception):
    """A runtime is missing, or it could not do a job."""


class DriverCrashError(DeviceError):
    """The driver took its process down."""


class DriverTimeoutError(DeviceError):
    """The driver did not finish in the time allowed."""


class BuildError(DeviceError):
    """A program that was to be run did not build."""

    def __init__(self, result: BuildResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"the program does not build on {self.result.device}:\n{self.result.log}"
