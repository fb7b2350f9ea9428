"""The process that turns Vega-Lite specifications into pictures. It ends with its parent, or when long idle."""

import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import vl_convert

IDLE_SECONDS = 600  # after which the process ends, to free its memory
PAINTING_SECONDS = 60  # a picture that takes longer is taken to hang


def main() -> None:
    """Answer each specification that the parent sends with its picture."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent = Connection(sys.stdin.fileno())
    with suppress(EOFError, ConnectionError):
        while parent.poll(IDLE_SECONDS):
            format, spec = parent.recv_bytes().decode().split(" ", 1)
            signal.alarm(PAINTING_SECONDS)
            if format == "png":
                picture = vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
            else:
                picture = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
            signal.alarm(0)
            parent.send_bytes(picture)


if __name__ == "__main__":
    main()
