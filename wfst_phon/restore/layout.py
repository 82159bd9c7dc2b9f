"""Writing tokens out as text, with new marks among them and spaces as people write them."""

import numpy as np

from wfst_phon.core.jit import helper, kernel, u
from wfst_phon.restore.tokens import (
    BRACKET,
    DOTTED,
    LEFT,
    PERIOD,
    QUOTE,
    RIGHT,
    STOP,
    STRAIGHT,
    WORD,
    Tokens,
)

_NO_MARKS = np.empty(0, np.uint8)


def written(tokens: Tokens, tokenized: bool, added: np.ndarray = _NO_MARKS, marks: int = 0) -> str:
    """The lines, each ending in a line feed.

    The last `marks` spellings are marks, and `added` has the number of one for each word, or 0.
    Unless the text is `tokenized`, stray spaces around marks, brackets and quotes are closed.
    """
    batch, glued, kinds = tokens
    pieces = np.empty(len(glued) + len(added) + len(batch), np.uint32)
    text = batch.ids, batch.offsets, kinds, glued.copy()
    count = _lay_out(*text, bool(tokenized), added, len(kinds) - marks - 1, pieces)
    table = np.array([*batch.spellings, *map(" ".__add__, batch.spellings), "\n"], object)
    return "".join(table.take(pieces[:count]).tolist())


@helper
def _close_spaces(ids: np.ndarray, kinds: np.ndarray, glued: np.ndarray) -> None:
    """Glues the tokens of one line that cling to a neighbour."""
    quotes, seen, holds_next = 0, 0, False
    for number in ids:
        quotes += kinds[number] & STRAIGHT != 0
    for at in range(len(ids)):
        kind, given = kinds[ids[at]], glued[at]
        left, right = kind & LEFT != 0, kind & RIGHT != 0
        followed = at + 1 < len(ids) and glued[at + 1]
        if kind & STRAIGHT:  # one that stands alone opens or closes by turns, if they pair up
            seen += 1
            if not (given or followed or quotes % 2):
                left, right = seen % 2 == 0, seen % 2 == 1
        # A mark that the user has glued to a word after it does not belong to the left.
        is_free = right or not followed or kinds[ids[at + 1]] & (LEFT | RIGHT) == LEFT
        glued[at] = given or holds_next or (left and is_free)
        holds_next = right and (left or not given)


@kernel
def _lay_out(
    ids: np.ndarray,
    offsets: np.ndarray,
    kinds: np.ndarray,
    glued: np.ndarray,
    tokenized: bool,
    added: np.ndarray,
    before_marks: int,
    pieces: np.ndarray,
) -> int:
    """A piece is an id, plus `len(kinds)` if a space comes first. Returns how many there are."""
    size, count, word = len(kinds), 0, 0
    for line in range(len(offsets) - 1):
        start, end = offsets[line], offsets[line + 1]
        if not tokenized:
            _close_spaces(ids[start:end], kinds, glued[start:end])
        mark, begun = 0, False  # the mark to be written, and whether its sentence has a word
        opened = len(added)  # the word before which an open quote began a sentence
        for at in range(start, end + 1):
            kind = kinds[ids[u(at)]] if at < end else kinds[0]
            spaced = at == end or (at > start and not glued[u(at)])
            # A mark follows all that clings to its word, unless that closes a whole sentence.
            closes = word > opened + 1 and kind & (QUOTE | BRACKET) != 0 and kinds[mark] & STOP != 0
            if mark and (spaced or closes or kind & WORD):
                pieces[u(count)] = mark + size * (tokenized or not kinds[mark] & LEFT)
                count += 1
                if not (tokenized or closes):
                    spaced = not kinds[mark] & RIGHT
                begun, mark = begun and not kinds[mark] & STOP, 0
            pieces[u(count)] = ids[u(at)] + size * spaced if at < end else 2 * size
            count += 1
            if not kind & WORD:
                begun = begun and not kind & STOP
                if kind & (QUOTE | BRACKET):
                    opened = word if not begun and (spaced or at == start) else len(added)
            elif len(added):
                mark = before_marks + added[u(word)] if added[u(word)] else 0
                if kind & DOTTED and kinds[mark] & PERIOD and not tokenized:
                    mark = 0  # an abbreviation's period also ends its sentence
                word, begun = word + 1, True
    return count
