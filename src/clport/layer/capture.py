"""Implements `--capture DIR`, which saves each program as the host built it, for `scan` and `verify`."""

from __future__ import annotations

import hashlib
import io
import os
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from clport.base import encoding
from clport.base.errors import OptionError
from clport.layer import capture_folder, facts, plans, porting, shipped, wire
from clport.layer.capture_folder import DATA, OTHERS, PORTS, PROFILE, SETTINGS, locked, write
from clport.layer.parts import UNREADABLE, Part
from clport.layer.session import Session
from clport.layer.units import Unit
from clport.layer.verdicts import Verdict
from clport.portfile import build_options
from clport.project import settings
from clport.targets import choice, storage, vendor_options
from clport.verify import launch_file
from clport.verify.launches import Conditions, Launch, LaunchFile, Stored

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MOST_LAUNCHES = 8
"""The most launches that are saved for one kernel."""
LAUNCH_BYTES, FOLDER_BYTES = 128 << 20, 2 << 30
"""The most bytes of buffers and images saved for a launch, and in all. Further data is seeded."""

_HEAD = "# Written by `clport run --capture`.\n"


class Capture:
    """A capture saves programs and launches in a folder.

    Any number of compile servers may write to it at once. Each method raises `OSError`.
    """

    def __init__(self, session: Session) -> None:
        assert session.capture
        self._folder, self._session = Path(session.capture), session

    def prepare(self) -> None:
        """Creates the folder with its settings and profile, and keeps what earlier runs captured."""
        path = self._folder / SETTINGS
        if path.exists() and not path.read_bytes().startswith(_HEAD.encode()):
            raise OSError(0, f"it has a {SETTINGS} of its own")
        if (self._folder / PROFILE).exists() and not path.exists():
            raise OSError(0, f"it has a {PROFILE} of its own")
        capture_folder.prepare(self._folder)
        with locked(self._folder):
            self._write_settings(self._overrides())
            write(self._folder / PROFILE, self._session.profile.encode())

    def save_program(self, unit: Unit, verdict: Verdict, variant: str = "") -> Path:
        """Saves a program with its port, options and launch file, and returns its path.

        `variant` is the name that a launch plan gives to this build of it.
        """
        text, port, conditions = (
            self._original(unit),
            porting.without_prelude(verdict.text),
            _conditions(unit, verdict),
        )
        port = b"" if port == unit.source else port
        kind, *shape = variant.split() or [""]
        stem = "-".join(filter(None, (unit.name.removesuffix(".cl"), kind, "x".join(shape))))
        with locked(self._folder):
            path = self._place(stem, text, port)
            if not (path.exists() and launch_file.path_for(path).exists()):
                if port:
                    _write(self._folder / PORTS / path.name, port)
                else:  # a killed run may have left a port
                    (self._folder / PORTS / path.name).unlink(missing_ok=True)
                _write(path.with_suffix(".options"), unit.options)
                files = {"files": [f"/{path.name}"]}
                own: dict[str, Any] = {**files, "defines": dict(*conditions.defines)}
                if kind:
                    own |= (
                        {"non-uniform": True} if kind == plans.PADDED else {"local-size": [*map(int, shape)]}
                    )
                sizes = (
                    {**files, "kernels": [name], "sub-group-size": size}
                    for name, size in facts.unstated_sizes(verdict.kernels).items()
                )
                others = (each for each in self._overrides() if each["files"] != own["files"])
                self._write_settings([*others, own, *sizes])
                file = LaunchFile((), conditions, Path(PORTS, path.name) if port else None)
                write(launch_file.path_for(path), launch_file.dumps(file).encode())
                _write(path, text)  # last, since readers take it for a program with all of the above
        return path

    def save_other(self, unit: Unit) -> None:
        """Saves a unit that is not a whole OpenCL C program, and so cannot be verified alone."""
        with locked(self._folder):
            path = self._folder / OTHERS / unit.name
            _write(path.with_suffix(".options"), unit.options)
            _write(path, unit.source)

    def save_launch(self, program: Path, launch: Launch, data: dict[Path, bytes]) -> None:
        """Adds a launch to a program's launch file. `data` has the bytes of the files that it names."""
        path = launch_file.path_for(program)
        with locked(self._folder):
            file = launch_file.load(path)
            earlier = [
                replace(each, arguments={}, name="") for each in file.launches if each.kernel == launch.kernel
            ]
            if len(earlier) >= MOST_LAUNCHES or replace(launch, arguments={}, name="") in earlier:
                return
            for name, raw in data.items():
                if not (self._folder / name).exists():
                    np.save(stream := io.BytesIO(), np.frombuffer(raw, np.uint8))
                    write(self._folder / name, stream.getvalue())
            write(path, launch_file.dumps(replace(file, launches=(*file.launches, launch))).encode())

    def room(self) -> int:
        """Returns how many bytes of data may be saved for the next launch."""
        with locked(self._folder):
            used = sum(each.stat().st_size for each in os.scandir(self._folder / DATA))
        return max(min(LAUNCH_BYTES, FOLDER_BYTES - used), 0)

    def _original(self, unit: Unit) -> bytes:
        """Returns the source with its includes written out, since they may exist only in the host."""
        if unit.files or unit.headers:
            with suppress(*UNREADABLE):
                return wire.as_field(Part(unit, self._session).text())
        return wire.as_field(shipped.original(wire.as_text(unit.source)))

    def _place(self, stem: str, text: bytes, port: bytes) -> Path:
        """Returns the path that holds this text and port already, or else the first free one.

        One source has several texts if its includes change, and several ports if the settings do.
        """

        def holds(path: Path) -> bool:
            ported = self._folder / PORTS / path.name
            return (path.read_bytes(), ported.read_bytes() if ported.exists() else b"") == (text, port)

        paths = (self._folder / f"{stem}{f'-{number}' * (number > 1)}.cl" for number in count(1))
        return next(path for path in paths if not path.exists() or holds(path))

    def _overrides(self) -> list[dict[str, Any]]:
        path = self._folder / SETTINGS
        try:
            table = tomllib.loads(encoding.read(path)[0]) if path.exists() else {}
        except (ValueError, encoding.UnreadableError) as error:
            raise OSError(0, f"{SETTINGS}: {error}") from error
        return [each for each in table.get("overrides", ()) if "files" in each]

    def _write_settings(self, overrides: list[dict[str, Any]]) -> None:
        session = self._session
        is_profiles = choice.lowering(storage.loads(session.profile)) == session.lowering
        sizes = ({"kernels": [name], "sub-group-size": size} for name, size in session.kernel_sizes.items())
        table = {
            "version": settings.VERSION,
            "target": PROFILE if is_profiles else session.lowering,
            "from": session.vendor,
            "sub-group-size": session.sub_group_size,
            "optimize": None if session.optimize else False,
            "exclude": [f"/{PORTS}/", f"/{OTHERS}/"],
            "overrides": [*sizes, *overrides],
        }
        text = _HEAD + tomli_w.dumps({key: value for key, value in table.items() if value not in (None, [])})
        write(self._folder / SETTINGS, text.encode())


def stored(raw: bytes) -> Stored:
    """Returns the data file for these bytes. It is named by their digest, so launches can share it."""
    return Stored(Path(DATA, f"{hashlib.sha256(raw).hexdigest()[:20]}.npy"))


def _write(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        write(path, data)


def _conditions(unit: Unit, verdict: Verdict) -> Conditions:
    """Returns the defines and options of a build, less any vendor's, since the reference gets them too."""
    try:
        defines = build_options.parse(unit.options.decode(errors="replace")).defines
        words = build_options.parse(verdict.options.decode(errors="replace")).words
    except OptionError:
        return Conditions()
    flags = (word for word in words if not word.startswith(("-D", "-I")) and not vendor_options.row_of(word))
    values = {name: value for name, value in defines.items() if value is not None}
    return Conditions((values,) if values else (), " ".join(flags))
