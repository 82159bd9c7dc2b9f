"""Results as JSON Lines."""

import json
from collections.abc import Mapping
from io import BytesIO

import numpy as np

from wfst_phon.restore.model import Found

_CHOICE = b'{"word": %s, "choice": %s, "confidence": %r}'
_STEP = 1 << 16


def json_records(results: Mapping[str, Found], first_line: int) -> bytes:
    """A record for each line: its number, the last result's text, and each result's choices.

    Written piece by piece, since dictionaries for a line of a million words would take 700 MB.
    """
    encode, out = json.JSONEncoder(ensure_ascii=False).encode, BytesIO()
    lists = []
    for name, (_, words, choices, confidences) in results.items():
        columns = [
            np.array([encode(text).encode() for text in batch.spellings], object)[batch.ids]
            for batch in (words, choices)
        ]
        lists.append((name.encode(), words.offsets.tolist(), [*columns, confidences.round(4)]))
    for row, text in enumerate([*results.values()][-1].lines()):
        out.write(b'{"line": %d, "text": %s' % (first_line + row, encode(text).encode()))
        for key, offsets, columns in lists:
            out.write(b', "%s": [' % key)
            start, end = offsets[row : row + 2]
            for at in range(start, end, _STEP):
                cells = (column[at : min(at + _STEP, end)].tolist() for column in columns)
                out.write(b", " * (at > start))
                out.write(b", ".join(map(_CHOICE.__mod__, zip(*cells, strict=True))))
            out.write(b"]")
        out.write(b"}\n")
    return out.getvalue()
