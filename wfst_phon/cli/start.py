"""Where the process begins. It imports little, so that Ctrl-C is quiet from the first moments."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Any

_STOPS = ("SIGINT", "SIGTERM", "SIGHUP")


class _Stop(BaseException):
    """Unwinds the command, which removes its unfinished files. It holds the signal's number."""

    def __del__(self) -> None:
        """Destructors, LLVM's callbacks and some imports swallow exceptions, so send it again."""
        from threading import Timer

        Timer(0.02, os.kill, (os.getpid(), *self.args)).start()


def start() -> None:
    if sys.getfilesystemencoding() == "ascii":  # the C locale would garble arguments and file names
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    received: list[int] = []

    def stop(number: int, frame: Any) -> None:
        received.append(number)
        # A library that is cut short, above all while it loads or compiles, may complain.
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
        raise _Stop(number)

    try:
        for number in signal.Signals:
            if number.name in _STOPS and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, stop)
        _run()
    finally:
        if received:
            os._exit(128 + received[0])


def _run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones would compete with ours
    gc.set_threshold(200_000)  # imports make many objects, and no garbage
    from wfst_phon.cli.main import call, main

    if "_WFST_PHON_COMPLETE" in os.environ:
        from wfst_phon.cli.completion import prepare

        prepare(main)
        main(prog_name="wfst-phon")
    status = call(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    # A normal exit would wait for running kernels, and spend 0.2 s taking numba apart.
    os._exit(status)
