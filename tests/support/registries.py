"""Downloads one archive from the registry that this machine's pip or apt is set up for."""

import ast
import subprocess
import sys

from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, PyPISimple


class DownloadError(Exception):
    pass


def download(pin, folder):
    """Leaves `pin.archive` in `folder`."""
    try:
        {"pip": _download_sdist, "apt": _download_deb}[pin.registry](pin, folder)
    except (OSError, NoSuchProjectError) as error:
        raise DownloadError(f"cannot download {pin.archive}: {error}") from error


def _download_sdist(pin, folder):
    # `pip download` would run the package's build script to read its metadata.
    with PyPISimple(_pip_index()) as index:
        for file in index.get_project_page(pin.package, timeout=60).packages:
            if file.filename == pin.archive:
                index.download_package(file, folder / pin.archive, verify=False, timeout=60)  # the pin's job
                return
    raise DownloadError(f"pip's index does not list {pin.archive}")


def _pip_index():
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    settings = dict(line.split("=", 1) for line in listing.splitlines())
    for section in (":env:", "download", "global"):
        if url := settings.get(f"{section}.index-url"):
            return ast.literal_eval(url)
    return PYPI_SIMPLE_ENDPOINT


def _download_deb(pin, folder):
    command = ["apt-get", "download", f"{pin.package}={pin.version}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise DownloadError(f"`{' '.join(command)}` failed; try `apt-get update`:\n{done.stderr}")
