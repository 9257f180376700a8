"""Downloads archives from the registry that this machine's pip or apt is set up for."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, PyPISimple

_DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


class DownloadError(Exception):
    pass


def download(pin, folder):
    """Leaves `pin.archive` in `folder`."""
    try:
        {"pip": _download_sdist, "apt": _download_deb, "apt-source": _download_source}[pin.registry](
            pin, folder
        )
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
    _apt(
        ["download", f"{pin.package}={pin.version}"],
        folder,
        _lists_for(pin.package.partition(":")[2], folder),
    )


def _download_source(pin, folder):
    """The package is named with its release, as in `onednn/trixie`."""
    package, _, suite = pin.package.partition("/")
    options = _options_for_suite("deb-src", suite, folder)
    _apt(["source", "--download-only", package], folder, options)
    if not Path(folder, pin.archive).exists():
        raise DownloadError(f"Debian's {suite} no longer has {pin.archive}")


def _lists_for(architecture, folder):
    """The options that find another architecture's packages, with no change to the machine's own lists."""
    if architecture == subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip():
        return []
    Path(folder, "lists", "partial").mkdir(parents=True)
    settings = (
        f"Dir::State::Lists={folder}/lists",
        f"Dir::Cache={folder}",
        f"APT::Architectures={architecture}",
    )
    options = [word for each in (*settings, f"APT::Architecture={architecture}") for word in ("-o", each)]
    _apt(["update"], folder, options)
    return options


def download_from_suite(packages, suite, folder, architecture=None):
    """Returns the archives of packages of another Debian release, and of all that they depend on."""
    options = _options_for_suite("deb", suite, folder, architecture)
    _apt(["install", "--yes", "--download-only", *packages.split()], folder, options)
    return sorted(Path(folder, "archives").glob("*.deb"))


def _options_for_suite(kind, suite, folder, architecture=None):
    """The options that find one release's packages or sources, with lists that are kept in `folder`."""
    for each in ("lists/partial", "archives/partial", "no_parts"):
        Path(folder, each).mkdir(parents=True)
    Path(folder, "status").touch()
    Path(folder, "sources.list").write_text(
        f"{kind} [signed-by={_DEBIAN_KEYS}] {_debian_mirror()} {suite} main\n"
    )
    settings = (
        f"Dir::Etc::SourceList={folder}/sources.list",
        f"Dir::Etc::SourceParts={folder}/no_parts",
        f"Dir::State::Lists={folder}/lists",
        f"Dir::State::Status={folder}/status",
        f"Dir::Cache={folder}",
        "APT::Install-Recommends=false",
        *(f"APT::{key}={architecture}" for key in ("Architecture", "Architectures") if architecture),
    )
    options = [word for each in settings for word in ("-o", each)]
    _apt(["update"], folder, options)
    return options


def _debian_mirror():
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(command, text=True).split() if shutil.which("apt-get") else []
    if not mirrors:
        raise DownloadError("apt knows no mirror of Debian; try `apt-get update`")
    return mirrors[0]


def _apt(arguments, folder, options):
    command = ["apt-get", *options, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise DownloadError(f"`{' '.join(command)}` failed; try `apt-get update`:\n{done.stderr}")
