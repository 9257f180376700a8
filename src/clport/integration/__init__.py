"""What a build system needs of `rewrite`: depfiles, C headers to embed, a report, and CMake's package."""

from pathlib import Path

CMAKE_FOLDER = Path(__file__).absolute().with_name("cmake")
