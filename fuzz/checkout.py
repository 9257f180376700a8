"""Ports with another checkout of clport, such as a release, in a process of its own."""

import functools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any


@dataclass(frozen=True)
class Checkout:
    """A function like `clport.rewrite`. It uses only the public interface, so it cannot pack."""

    root: Path

    def __call__(self, source: str, **options: Any) -> SimpleNamespace:
        server = _server(self.root)
        print(json.dumps({"source": source, **options}), file=server.stdin, flush=True)
        port = json.loads(server.stdout.readline(), object_hook=lambda fields: SimpleNamespace(**fields))
        if hasattr(port, "raised"):
            raise RuntimeError(port.raised)
        return port


@functools.cache
def _server(root: Path) -> subprocess.Popen:
    """It ends when this process does, and so closes its input."""
    command = [sys.executable, "-m", __name__]
    path = os.pathsep.join([str(root.resolve() / "src"), str(Path(__file__).resolve().parents[1])])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, text=True, **pipes)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    import clport

    request["local_size"] = request["local_size"] and tuple(request["local_size"])
    try:
        port = clport.rewrite(**request)
    except Exception as error:
        return {"raised": repr(error)}
    diagnostics = [{"code": d.code, "severity": d.severity, "message": d.message} for d in port.diagnostics]
    return {"ok": port.ok, "text": port.text, "build_options": port.build_options, "diagnostics": diagnostics}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(_answer(json.loads(line))), flush=True)
