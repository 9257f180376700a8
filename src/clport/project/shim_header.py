"""The shims of many ports in one file, which records what it holds so that a later run only adds to it."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from clport.base import encoding
from clport.base.errors import OptionError
from clport.base.source import NEWLINE
from clport.compiler.emit import shims
from clport.compiler.emit.assembly import Draft
from clport.compiler.needs import Needs
from clport.portfile import stamp
from clport.portfile.shared_shims import TITLE
from clport.targets import TARGETS

FORMAT = 1
_RECORD = re.compile(re.escape(TITLE) + r" \(format (\d+), target ([\w-]+)\).*\n// Holds: (.*)\n")
_STORED = {"polyfills": "supplements"}
"""The needs that the record has under another name."""
_SECTION = re.compile(r"^#ifdef (CLPORT_WITH_\w+)\n#undef \1\n(.*?)^#endif // \1\n", re.DOTALL | re.MULTILINE)


@dataclass
class ShimHeader:
    target: str
    needs: Needs = field(default_factory=Needs)
    sections: dict[str, str] = field(default_factory=dict)
    """Lines that suit only some ports, by the macro that those define."""
    served: set[str] = field(default_factory=set)
    """A digest of each port's needs, by which it can tell a header that was made without it."""

    @classmethod
    def empty(cls, target: str, switches: Iterable[str]) -> "ShimHeader":
        return cls(target, Needs(switches=set(switches)))

    @property
    def kind(self) -> str:
        return kind_of(self.target, self.needs.switches)

    def add(self, draft: Draft, own_names: list[str]) -> tuple[str, str]:
        """Returns the macro, if any, that the port must define, and the digest of its needs."""
        shared, macros = replace(draft.needs, withheld=set()), ""
        if draft.needs.vendors:  # the other ports must not see this vendor's macros
            macros = "".join(f"#undef {name}\n" for name in sorted(shared.hidden | shared.supplied))
            macros += "".join(f"#define {name} 1\n" for name in sorted(shared.supplied))
            shared = replace(shared, supplied=set(), hidden=set(), vendors=set())
        self.needs.add(shared)
        withheld = shims.render(
            "withheld.cl.j2", withheld=sorted(draft.needs.withheld - draft.needs.builtins)
        )
        # Another port's shim must not take over a name that this one has a meaning of its own for.
        names = macros + withheld + "".join(f"#undef {name}\n" for name in own_names)
        lines = (f"#if !CLPORT_NATIVE\n{names}#endif\n" if names else "") + draft.head
        macro = f"CLPORT_WITH_{stamp.digest(lines).upper()}" if lines else ""
        if macro:
            self.sections[macro] = lines
        digest = stamp.digest(self.target + _record(vars(draft.needs)) + macro)
        self.served.add(digest)
        return macro, digest

    def merge(self, other: "ShimHeader") -> None:
        self.needs.add(other.needs)
        self.sections = other.sections | self.sections
        self.served |= other.served

    @property
    def text(self) -> str:
        record = _record({**vars(self.needs), "served": self.served})
        title = f"{TITLE} (format {FORMAT}, target {self.target}). Generated; do not edit.\n"
        sections = (
            f"#ifdef {macro}\n#undef {macro}\n{lines}#endif // {macro}\n"
            for macro, lines in sorted(self.sections.items())
        )
        return "".join(
            [title, f"// Holds: {record}\n", shims.prelude(TARGETS[self.target], self.needs), *sections]
        )


def kind_of(target: str, switches: Iterable[str]) -> str:
    """Ports can share a header if this is the same for them."""
    listed = ", ".join(sorted(switches))
    return f"{target} with {listed}" if listed else target


def _record(sets: Mapping[str, Iterable[str]]) -> str:
    return json.dumps({_STORED.get(name, name): sorted(values) for name, values in sets.items() if values})


def serves(path: Path, port: stamp.Stamp) -> bool:
    try:
        return port.facts.get(stamp.SHIMS, "") in encoding.read(path)[0]
    except encoding.UnreadableError:
        return False


def load(path: Path) -> ShimHeader | None:
    """None if there is no such file. Any other file than a shim header is never taken for one."""
    if not path.exists():
        return None
    try:
        text = NEWLINE.sub("\n", encoding.read(path)[0])
        found = _RECORD.search(text)
        if not found or int(found[1]) != FORMAT or found[2] not in TARGETS:
            raise ValueError(f"it is not a shim header of format {FORMAT}")
        sets = {name: set(values) for name, values in dict(json.loads(found[3])).items()}
        sets |= {name: sets.pop(stored) for name, stored in _STORED.items() if stored in sets}
        served = sets.pop("served", set())
        needs = Needs(**sets)
    except (encoding.UnreadableError, ValueError, TypeError) as error:
        raise OptionError(f"cannot add to {path}: {error}; give --shim-header another name") from error
    return ShimHeader(found[2], needs, dict(_SECTION.findall(text)), served)
