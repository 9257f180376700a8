"""The process that answers the layer. It imports the transpiler only once the cache has no answer."""

from __future__ import annotations

import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from clport.layer import plans, sightings, wire
from clport.layer.cache import Cache, digest
from clport.layer.session import Session
from clport.layer.units import Unit, paired, recipe_of, units_of
from clport.layer.verdicts import REFUSED, UNTOUCHED, Verdict, refusal

_SOCKET = 3
_FIELDS = len(Verdict._fields)


def main() -> None:
    os.closerange(_SOCKET + 1, os.sysconf("SC_OPEN_MAX"))  # the application's pipes must be able to end
    gc.disable()  # tokens and nodes are many, and live until the port is done
    porter = Porter(Session(*json.loads(sys.argv[1])))
    with suppress(OSError), open(_SOCKET, "rb") as requests, open(_SOCKET, "wb", closefd=False) as replies:
        while request := wire.receive(requests):
            wire.send(replies, porter.answer(request))
            if gc.get_count()[0] > 100_000:
                gc.collect()
    os._exit(0)


class Porter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._cache = Cache(session.cache)

    def answer(self, request: list[bytes]) -> list[bytes]:
        """The last field is what the user is to be told."""
        handlers: dict[bytes, Callable[..., list[bytes]]] = {
            b"build": self._build,
            b"compile": self._build,
            b"link": self._link,
            b"options": self._options,
            b"variant": self._variant,
            b"launch": self._launch,
        }
        try:
            *fields, notices = handlers[request[0]](*request[1:])
        except Exception as error:
            from clport.diagnostics import internal

            if os.environ.get("CLPORT_TRACEBACK"):
                raise
            *fields, notices = refusal(internal("clport", error)).reply()
            if request[0] not in (b"build", b"compile", b"link"):
                return [notices]
        return [*fields, b"" if self._session.is_quiet else notices]

    def _build(self, folder: bytes, options: bytes, source: bytes, *headers: bytes) -> list[bytes]:
        with suppress(OSError):
            os.chdir(folder or b"/")
        unit = Unit(source, options, paired(list(headers)), {})
        key = self._key(b"build", recipe_of([unit]))
        stored = self._cache.get(key)
        if not stored or not sightings.are_current(paired(stored[_FIELDS:])):
            from clport.layer import porting

            verdict, seen = porting.port(unit, self._session)
            stored = [*verdict, *(field for pair in seen.items() for field in pair)]
            if verdict.kind != REFUSED:
                self._cache.put(key, stored)
        verdict, seen = Verdict(*stored[:_FIELDS]), paired(stored[_FIELDS:])
        unit = unit._replace(files=sightings.files(seen))
        if self._session.capture:
            from pathlib import Path

            from clport.layer import capture

            capture.save_program(Path(self._session.capture), unit, verdict)
        return verdict.reply(recipe_of([unit]) if verdict.kernels else b"")

    def _link(self, _: bytes, options: bytes, *recipes: bytes) -> list[bytes]:
        from clport.layer import linking

        verdict, units = linking.link([u for each in recipes for u in units_of(each)], options, self._session)
        return verdict.reply(recipe_of(units))

    def _options(self, _: bytes, options: bytes) -> list[bytes]:
        def make() -> Verdict:
            from clport.layer import porting

            return Verdict(
                UNTOUCHED, options=porting.port(Unit(b"", options, {}, {}), self._session)[0].options
            )

        return self._cached([b"options", options], make).reply()

    def _variant(self, name: bytes, recipe: bytes) -> list[bytes]:
        def make() -> Verdict:
            from clport.layer import porting

            return porting.variant(units_of(recipe)[0], name.decode(), self._session)

        return self._cached([b"variant", name, recipe], make).reply()

    def _launch(self, kernel: bytes, note: bytes, *sizes: bytes) -> list[bytes]:
        global_size, local_size, required, (most,) = map(wire.as_sizes, sizes)
        launch = plans.Launch(wire.as_text(kernel), global_size, local_size, required, most)
        return plans.plan(launch, plans.Note.read(note)).reply()

    def _key(self, *fields: bytes) -> str:
        return digest([self._session.identity.encode(), *fields])

    def _cached(self, request: list[bytes], make: Callable[[], Verdict]) -> Verdict:
        if stored := self._cache.get(key := self._key(*request)):
            return Verdict(*stored)
        self._cache.put(key, verdict := make())
        return verdict
