"""Binary formats turned into text by native libraries, each in a child process that a damaged file may crash.

The modules here are scripts. They import nothing from the project, so that they start quickly.
"""

import os
import subprocess
from pathlib import Path

from app.formats.limits import MOST_BYTES
from app.formats.upload import Upload
from app.runtime.processes import python
from app.runtime.scratch import NO_ROOM

MOST_MEMORY = 2 * 2**30
HERE = Path(__file__).parent


def convert(script: str, file: Upload, seconds: int, *arguments: object, memory: int = MOST_MEMORY) -> bytes | None:
    """Return what a script prints, given the file as its input; None if it failed or ran out of time or memory."""
    command = python(HERE / "launcher.py", memory, MOST_BYTES, HERE / script, *arguments)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with file.path.open("rb") as source:
        try:
            return subprocess.check_output(
                command, stdin=source, stderr=subprocess.DEVNULL, env=environment, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return None
        except subprocess.CalledProcessError as failure:
            if failure.returncode in NO_ROOM:
                raise OSError(failure.returncode, os.strerror(failure.returncode)) from None
            return None
