"""Builds a port on a real device, and reports the driver's errors at the lines of the original."""

from clport import device
from clport.api import Port
from clport.diagnostics import Code, Diagnostic, Report


def verify_build(port: Port, filename: str) -> tuple[str, tuple[Diagnostic, ...]]:
    """The device's name, and the errors. No errors means that the port builds there."""
    assert port.text is not None and port._sources
    try:
        result = device.build(port.text, port.build_options)
    except (device.DriverCrashError, device.DriverTimeoutError) as error:
        advice = "try another device with PYOPENCL_CTX, or another --target"
        return "", (Diagnostic(Code.BUILD_FAILED.value, "error", str(error), advice, filename),)
    except device.DeviceError as error:
        advice = "install an OpenCL driver, or choose one with OCL_ICD_VENDORS"
        return "", (Diagnostic(Code.NO_DEVICE.value, "error", str(error), advice, filename),)
    if result.ok:
        return result.device, ()
    report, unplaced = Report(port._sources), []
    advice = "correct the original, give the host's -D options, or choose a --target that this device has"
    for message in (each for each in result.messages if each.severity == "error"):
        text = f"{result.device}: {message.text}"
        if message.line is None:
            unplaced.append(Diagnostic(Code.BUILD_FAILED.value, "error", text, advice, filename))
        else:
            report.error(Code.BUILD_FAILED, port._origin(message.line, message.column or 1), text, advice)
    return result.device, (*report.diagnostics, *unplaced)
