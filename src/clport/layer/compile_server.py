"""The compile server: the process that answers the layer. It imports the compiler only on a cache miss."""

from __future__ import annotations

import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from clport.layer import dependencies, plans, wire
from clport.layer.cache import Cache, digest
from clport.layer.session import Session
from clport.layer.units import Unit, paired, recipe_of, units_of
from clport.layer.verdicts import REFUSED, UNTOUCHED, Link, Verdict, failure, notices, refusal

if TYPE_CHECKING:
    from clport.layer.preconditions import Refusal
    from clport.layer.recorder import Recorder
    from clport.layer.tuning import Proposer

_SOCKET = 3
_BUILD_S = 60
_FIELDS = len(Verdict._fields)


def main() -> None:
    os.closerange(_SOCKET + 1, os.sysconf("SC_OPEN_MAX"))  # the application's pipes must be able to end
    gc.disable()  # tokens and nodes are many, and live until the port is done
    server = CompileServer(Session(*json.loads(sys.argv[1])))
    with suppress(OSError), open(_SOCKET, "rb") as requests, open(_SOCKET, "wb", closefd=False) as replies:
        while request := wire.receive(requests):
            wire.send(replies, server.answer(request))
            if gc.get_count()[0] > 100_000:
                gc.collect()
    os._exit(0)


class CompileServer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._cache = Cache(session.cache)

    def answer(self, request: list[bytes]) -> list[bytes]:
        """Returns the reply to a request. Its last field holds the notices for the user."""
        handlers: dict[bytes, Callable[..., list[bytes]]] = {
            b"build": self._build,
            b"compile": partial(self._build, is_whole=False),
            b"link": self._link,
            b"options": self._options,
            b"variant": lambda *fields: self._variant(*fields).reply(),
            b"launch": self._launch,
            b"prebuild": self._prebuild,
            b"tune": self._tune,
            b"chosen": self._chosen,
            b"lanes": lambda note, group: [b"%d" % plans.Note.read(note).lanes_in(wire.as_sizes(group)), b""],
            b"failed": lambda recipe, log: [b"", failure(units_of(recipe)[0].name, wire.as_text(log))],
            b"parameters": lambda *fields: self._recorder.parameters(*fields),
            b"capture": lambda *fields: self._recorder.launched(*fields),
        }
        try:
            *fields, said = handlers[request[0]](*request[1:])
        except Exception as error:
            from clport.base.diagnostics import internal

            if os.environ.get("CLPORT_TRACEBACK"):
                raise
            *fields, said = refusal(internal("clport", error)).reply()
            if request[0] not in (b"build", b"compile", b"link"):
                return [said]
        return [*fields, b"" if self._session.is_quiet else said]

    def _build(
        self, folder: bytes, options: bytes, source: bytes, *headers: bytes, is_whole: bool = True
    ) -> list[bytes]:
        with suppress(OSError):
            os.chdir("/")  # if the host's folder is gone, an earlier one must not stand in
            os.chdir(folder)
        unit = Unit(source, options, paired(list(headers)), {})
        stored = self._cache.get(key := self._key_of(unit))
        if not stored or not dependencies.are_current(paired(stored[_FIELDS:])):
            from clport.layer import porting

            verdict, seen = porting.port(unit, self._session)
            stored = [*verdict, *(field for pair in seen.items() for field in pair)]
            if verdict.kind != REFUSED:
                self._cache.put(key, stored)
        verdict, seen = Verdict(*stored[:_FIELDS]), paired(stored[_FIELDS:])
        unit = unit._replace(files=dependencies.files(seen))
        reply = verdict.reply(recipe_of([unit]) if verdict.kernels else b"")
        if self._session.capture:
            reply[-1] += self._recorder.built(unit, verdict, is_whole=is_whole)
        return reply

    def _link(self, _: bytes, options: bytes, *recipes: bytes) -> list[bytes]:
        inputs = list(map(units_of, recipes))
        if stored := self._cache.get(key := self._key(b"link", options, *recipes)):
            link = Link(Verdict(*stored[:_FIELDS]), *stored[_FIELDS:])
        else:
            from clport.layer import linking

            link = linking.link(inputs, options, self._session, self._verdict_of)
            self._cache.put(key, [*link.verdict, link.options, link.replaced])
        units = [unit for each in inputs for unit in each] if link.verdict.kernels else []
        reply = link.reply(recipe_of(units))
        if self._session.capture and units and b"-create-library" not in options:
            reply[-1] += self._recorder.linked(units)
        return reply

    def _verdict_of(self, unit: Unit) -> Verdict:
        """Returns the verdict on a unit, with the includes that it had when it was built."""

        def make() -> Verdict:
            from clport.layer import porting

            options = porting.options_for(unit, self._session)
            return porting.verdict_on(unit, options, porting.Files(unit, is_live=False), self._session)

        stored = self._cache.get(self._key_of(unit._replace(files={})))
        if stored and dependencies.files(paired(stored[_FIELDS:])) == unit.files:
            return Verdict(*stored[:_FIELDS])
        return self._cached([b"unit", recipe_of([unit])], make)

    def _options(self, _: bytes, options: bytes) -> list[bytes]:
        def make() -> Verdict:
            from clport.layer import porting

            return Verdict(
                UNTOUCHED, options=porting.port(Unit(b"", options, {}, {}), self._session)[0].options
            )

        return self._cached([b"options", options], make).reply()

    def _variant(self, name: bytes, recipe: bytes) -> Verdict:
        def make() -> Verdict:
            from clport.layer import linking

            return linking.variant(units_of(recipe), name.decode(), self._session)

        return self._cached([b"variant", name, recipe], make)

    def _launch(
        self, kernel: bytes, note: bytes, variants_kernels: bytes, given: bytes, *sizes: bytes
    ) -> list[bytes]:
        global_size, local_size, required, (most,) = map(wire.as_sizes, sizes)
        launch = plans.Launch(
            wire.as_text(kernel), global_size, local_size, required, most, self._session.has_wrong_ids
        )
        facts = plans.Note.read(note)
        plan = plans.plan(launch, facts)
        if given and (refused := self._judged(launch, facts, given)):
            return plan._replace(variant="").reply(refused.status, notices([refused.notice]))
        return (plans.for_variant(plan, launch, variants_kernels) if variants_kernels else plan).reply()

    def _prebuild(self, *fields: bytes) -> list[bytes]:
        """Builds sources with their options in a child process. A failure only costs the host time."""
        pairs = zip(fields[::2], fields[1::2], strict=True)
        programs = {self._key(b"prebuilt", *each): each for each in pairs}
        if fresh := {key: each for key, each in programs.items() if self._cache.get(key) is None}:
            from clport.device import DeviceError, isolation, runtimes

            with suppress(DeviceError):
                function, timeout = "clport.device.warming:build_all", _BUILD_S * len(fresh)
                isolation.call(runtimes.default(), function, list(fresh.values()), timeout=timeout)
            for key in fresh:
                self._cache.put(key, [])
        return [b""]

    def _tune(
        self, recipe: bytes, kernel: bytes, note: bytes, arguments: bytes, *sizes: bytes
    ) -> list[bytes]:
        """Returns a key for the choice, which is empty if that has been made, and then the candidates."""
        key = self._key(b"tune", recipe, kernel, note, arguments, *sizes)
        if chosen := self._cache.get(digest([b"chosen", key.encode()])):
            return [b"", *chosen[1:], b""]
        if not (stored := self._cache.get(key)):
            from clport.layer.tuning import launch_of

            global_size, local_size, (units,) = map(wire.as_sizes, sizes)
            launch = launch_of(global_size, local_size, arguments, units)
            found = self._proposer.candidates(recipe, wire.as_text(kernel), plans.Note.read(note), launch)
            self._cache.put(key, stored := [key.encode(), *(field for e in found for field in e.fields())])
        return [*stored, b""]

    def _chosen(self, key: bytes, *candidate: bytes) -> list[bytes]:
        """Stores the fastest candidate, or that none was faster than the host's own launch."""
        self._cache.put(digest([b"chosen", key]), [key, *candidate])
        return [b""]

    @cached_property
    def _proposer(self) -> Proposer:
        from clport.layer.tuning import Proposer

        return Proposer(self._session)

    def _judged(self, launch: plans.Launch, note: plans.Note, given: bytes) -> Refusal | None:
        from clport.layer.preconditions import Given, judge
        from clport.targets import profile, storage

        is_pocl = storage.loads(self._session.profile).platform == profile.POCL
        return judge(launch, plans.work_group(launch, note), note, Given.read(given), is_pocl=is_pocl)

    @cached_property
    def _recorder(self) -> Recorder:
        from clport.layer.recorder import Recorder

        return Recorder(self._session, self._verdict_of, self._variant)

    def _key_of(self, unit: Unit) -> str:
        return self._key(b"build", recipe_of([unit]))

    def _key(self, *fields: bytes) -> str:
        return digest([self._session.fingerprint.encode(), *fields])

    def _cached(self, request: list[bytes], make: Callable[[], Verdict]) -> Verdict:
        if stored := self._cache.get(key := self._key(*request)):
            return Verdict(*stored)
        self._cache.put(key, verdict := make())
        return verdict
