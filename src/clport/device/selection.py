"""Chooses the device that a child process takes. For child processes only: it imports pyopencl."""

import os

import pyopencl as cl

from clport.device import processor
from clport.device.errors import DeviceError


def choose_device() -> cl.Device:
    device = _preferred()
    processor.name_if_unknown(device)
    return device


def _preferred() -> cl.Device:
    if choice := os.environ.get("PYOPENCL_CTX"):
        try:
            return cl.choose_devices(interactive=False, answers=choice.split(":"))[0]
        except (RuntimeError, cl.Error) as error:
            raise DeviceError(f"PYOPENCL_CTX={choice} selects no device: {error}") from error
    devices = [device for platform in platforms() for device in devices_of(platform)]
    if not devices:
        selected = os.environ.get("OCL_ICD_VENDORS")
        raise DeviceError(
            f"no OpenCL device found: OCL_ICD_VENDORS={selected} names no driver that loads"
            if selected
            else "no OpenCL device found: install your device's driver, or PoCL"
        )
    # Oclgrind claims to be a GPU, so loaders list it first.
    return min(devices, key=lambda d: (d.platform.name == "Oclgrind", not d.type & cl.device_type.GPU))


def platforms() -> list[cl.Platform]:
    try:
        return list(cl.get_platforms())
    except cl.Error:
        return []


def devices_of(platform: cl.Platform) -> list[cl.Device]:
    try:
        return list(platform.get_devices())
    except cl.Error:
        return []  # a driver whose hardware is absent
