"""Arguments that mean the same for every model."""

from numbers import Integral

from wfst_phon.core.errors import Error

MAX_TOP = 10_000


def check_top(top: int) -> int:
    if not (isinstance(top, Integral) and 1 <= top <= MAX_TOP):
        raise Error(f"top must be from 1 to {MAX_TOP:,}, not {top}")
    return int(top)


def check_engine(engine: str) -> str:
    if engine not in ("native", "openfst"):
        raise Error(f"engine is native or openfst, not {engine!r}")
    return engine
