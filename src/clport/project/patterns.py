"""File patterns as `.gitignore` has them, relative to the folder of their settings."""

import os
from collections.abc import Sequence
from pathlib import Path


class Patterns:
    def __init__(self, lines: Sequence[str] = (), folder: Path = Path()) -> None:
        self._folder = folder
        self._spec = None
        if lines:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(lines)

    def match(self, path: Path, *, is_folder: bool = False) -> bool:
        if self._spec is None:
            return False
        relative = Path(os.path.relpath(path, self._folder))
        inside = "/".join(part for part in relative.parts if part != "..")
        return self._spec.match_file(inside + "/" * is_folder)
