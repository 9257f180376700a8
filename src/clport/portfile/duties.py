"""A duty is something that the host must do for a port. The port's top comment is its only record."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from clport.portfile.comments import GAP, wrapped
from clport.targets.images import Layout

PAD, IMAGE, BUFFER, VALUE = "pad", "image", "buffer", "value"
LINE = (
    rf"// The host of (\w+){GAP}must((?:{GAP}[^\s/(]+)+)\.{GAP}"
    rf"\(clport: ([\w-]+)((?:,{GAP}[\w-]+ [^,()\s]+)*)\)"
)


@dataclass(frozen=True)
class Duty:
    """A duty is one thing that the host must do when it launches `kernel`."""

    kind: str
    kernel: str
    text: str
    """What the host must do, in words."""
    facts: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The duty's parameters, for programs to read. Each kind has its own."""

    def __str__(self) -> str:
        return f"The host of {self.kernel} must {self.text}."


def pad(kernel: str) -> Duty:
    text = "round the global size up to whole work-groups, and pass the true one as a last `uint4` argument"
    return Duty(PAD, kernel, text)


def image(kernel: str, argument: str, position: int, layout: Layout, *, is_possible: bool) -> Duty:
    what = "an image that it makes from its buffer" if is_possible else "its buffer, and not an image"
    facts = {"argument": argument, "position": str(position), "size": layout.shape, "format": layout.format}
    return Duty(IMAGE if is_possible else BUFFER, kernel, f"pass as `{argument}` {what}", facts)


def value(kernel: str, argument: str, position: int, type_: str, number: int | float) -> Duty:
    facts = {"argument": argument, "position": str(position), "type": type_, "value": str(number)}
    return Duty(VALUE, kernel, f"pass {number} as `{argument}`", facts)


def comment(duties: Iterable[Duty]) -> str:
    def line(duty: Duty) -> str:
        facts = ",\n".join([duty.kind, *map(" ".join, duty.facts.items())])
        words = *f"must {duty.text}.".split(), *f"(clport: {facts})".split("\n")
        return wrapped([f"// The host of {duty.kernel}", *words]) + "\n"

    return "".join(dict.fromkeys(map(line, duties)))


def read(port: str) -> tuple[Duty, ...]:
    found = re.findall(LINE, port) if "// The host of " in port else []
    unwrapped = ([re.sub(GAP, " ", each) for each in parts] for parts in found)
    return tuple(
        Duty(kind, kernel, text.strip(), dict(each.split(" ") for each in facts.split(", ")[1:]))
        for kernel, text, kind, facts in unwrapped
    )
