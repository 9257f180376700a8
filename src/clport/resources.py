"""Where clport's data files and its per-user cache live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent


def data_folder(name: str) -> Path:
    """`grammars` or `shims`: inside the package when installed, at the top level in a checkout."""
    installed = _PACKAGE / "data" / name
    return installed if installed.is_dir() else _PACKAGE.parents[1] / name


def cache_folder(name: str) -> Path | None:
    """A folder private to the user, or None where there is nowhere to write."""
    root = Path(os.environ.get("CLPORT_CACHE_DIR") or platformdirs.user_cache_path("clport"))
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / name).mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return None
    return root / name if os.access(root / name, os.W_OK) else None
