"""Builds the environment in which a command's OpenCL programs are ported."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping

from clport.base import resources
from clport.device import processor
from clport.layer import library, loaders, presentation
from clport.layer.cache import digest
from clport.layer.selection import Selection
from clport.layer.session import Session
from clport.targets import choice, storage
from clport.targets.profile import POCL
from clport.version import __version__

_SERVER_VARIABLES = (
    "HOME",
    "XDG_CACHE_HOME",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "CLPORT_CACHE_DIR",
    "CLPORT_TRACEBACK",
    "CUDA_CACHE_PATH",
    "CUDA_CACHE_MAXSIZE",
    "CUDA_VISIBLE_DEVICES",
    "OCL_ICD_VENDORS",
)
"""The variables that the compile server gets from clport's environment. It gets none of the command's."""


def session_for(
    selection: Selection, vendor: str | None, size: int | None, sizes: Mapping[str, int], *, optimize: bool
) -> Session:
    profile, has_wrong_ids = storage.dumps(selection.target), selection.is_on_intels_cpu
    session = Session(
        profile,
        selection.lowering,
        vendor,
        size,
        dict(sizes),
        selection.is_simulated,
        has_wrong_ids,
        optimize,
        "",
    )
    fingerprint = digest(
        each.encode(errors="replace") for each in (json.dumps(session), *_installation_state())
    )
    folder = resources.cache_folder("ports")
    return session._replace(fingerprint=fingerprint, cache=str(folder) if folder else None)


def _installation_state() -> Iterator[str]:
    """Yields clport's version and the state of its files, so that an edit to a checkout shows too."""
    yield __version__
    for folder in (resources.PACKAGE, *map(resources.data_folder, ("shims", "grammars"))):
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for name in sorted(names):
                status = os.stat(os.path.join(parent, name))
                yield f"{name} {status.st_size} {status.st_mtime_ns}"


def environment(
    selection: Selection, session: Session, identity: presentation.DeviceIdentity
) -> dict[str, str]:
    """Returns the command's variables, once the layer has answered under them. Raises `DeviceError`."""
    chosen, tag = dict(selection.device.runtime.environment), session.fingerprint[:8]
    answers = presentation.answers(identity, selection.device, selection.target, selection.lowering, tag)
    without_half = presentation.answers_without_half(identity, selection.device.profile, answers)
    driver = chosen.get("OCL_ICD_VENDORS") or ""
    layer, others = str(library.layer()), os.environ.get("OPENCL_LAYERS", "").split(":")
    changes = {
        **chosen,
        "PYOPENCL_CTX": None,  # only one device is left to choose
        "OPENCL_LAYERS": ":".join([*(each for each in others if each and "libclport-" not in each), layer]),
        "CLPORT_LAYER_DEVICE": chosen.get("PYOPENCL_CTX") or "0:0",
        "CLPORT_LAYER_ANSWERS": _listed(answers),
        "CLPORT_LAYER_HOST": presentation.PREFERS_HALF,
        "CLPORT_LAYER_HOSTS_ANSWERS": _listed(without_half),
        "CLPORT_LAYER_SERVER": _server_command(session, chosen),
        "CLPORT_LAYER_PROCESSOR": processor.for_layer(),
        "CLPORT_LAYER_CAPTURE": session.capture,
        "CLPORT_LAYER_DEFERS_CODE": "1" if selection.device.profile.platform == POCL else None,
        "CLPORT_LAYER_PREBUILDS": "1" if _builds_serially(selection) else None,
        "CLPORT_LAYER_TUNES": "1" if _tunes(selection, session) else None,
        "CLPORT_LAYER_DRIVER": driver or None,
        "CLPORT_LAYER_LIBRARY": layer,
        **loaders.search_paths(driver, has_own_library=selection.has_own_library),
    }
    loaders.check(changes, tag)
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


def _listed(answers: Mapping[int, bytes]) -> str:
    return "".join(f"{query:x}={value.hex()}," for query, value in answers.items())


def _tunes(selection: Selection, session: Session) -> bool:
    """A capture saves each launch with the port that ran it, so it leaves no room for trials."""
    return session.optimize and not session.capture and choice.has_warps(selection.target, selection.lowering)


def _builds_serially(selection: Selection) -> bool:
    """Returns whether the driver compiles one program at a time, and shares a cache among processes."""
    is_nvidias = selection.device.profile.has("cl_nv_compiler_options")
    return bool(is_nvidias) and os.environ.get("CUDA_CACHE_DISABLE", "0") == "0"


def _server_command(session: Session, runtime: Mapping[str, str | None]) -> str:
    """Returns the shell command that starts a compile server in the background.

    The server inherits the layer's socket as descriptor 3.
    """
    path = [os.path.abspath(each) for each in sys.path if each]
    path.append(str(resources.PACKAGE.parent))  # an editable install may be on no path
    code = f"import sys; sys.path[:] = {path!a}; from clport.layer.compile_server import main; main()"
    given = {name: os.environ[name] for name in _SERVER_VARIABLES if name in os.environ}
    given |= {name: value for name, value in runtime.items() if value is not None}
    if given.get("CLPORT_CACHE_DIR"):  # the compile server follows its host from folder to folder
        given["CLPORT_CACHE_DIR"] = os.path.abspath(given["CLPORT_CACHE_DIR"])
    variables = (f"{name}={shlex.quote(value)}" for name, value in given.items())
    words = shlex.join([sys.executable, "-S", "-X", "utf8", "-c", code, json.dumps(session)])
    return " ".join([*variables, words, "</dev/null >/dev/null &"])
