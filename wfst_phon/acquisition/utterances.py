"""Utterances, cut into words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.errors import Error, line_error
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.formats.text import notice_unspaced, read_lines

SEPARATOR = "||"


@dataclass(frozen=True, eq=False)
class Utterances:
    """Utterance `n` has the words from `offsets[n]` to `offsets[n + 1]`."""

    words: Batch
    offsets: np.ndarray
    source: str | None = None

    @classmethod
    def of(cls, given: "UtterancesLike", split: str = "space") -> "Utterances":
        """Each utterance is a list of words, or text with `||` between them.

        Where `split` is chars or ipa and no text has `||`, spaces part the words.
        """
        if isinstance(given, Utterances):
            return given
        if isinstance(given, str):
            raise Error("expected a list of utterances, not one string")
        rows = list(given)
        barred = split == "space" or any(SEPARATOR in row for row in rows)
        cut = [r.split(SEPARATOR if barred else None) if isinstance(r, str) else [*r] for r in rows]
        words = Batch.of([word for row in cut for word in row], split)
        kept = np.flatnonzero(words.lengths)
        offsets = offsets_of(np.array([*map(len, cut)], np.int64))
        return cls(words.take(kept), np.searchsorted(kept, offsets))

    @classmethod
    def read(cls, path: FilePath, *, split: str = "space") -> "Utterances":
        """One utterance a line, as `of` takes them."""
        source, lines = display_name(path), [line.strip() for line in read_lines(path)]
        for number, line in enumerate(lines, 1):
            if "\t" in line:
                raise line_error(source, number, "expected one column; choose it with `cut -f`")
        read = replace(cls.of(lines, split), source=source)
        notice_unspaced(source, [read.words], [split])
        return read

    def error(self, row: int, message: str) -> Error:
        """An error that names an utterance's line."""
        if self.source is None:
            return Error(f"utterance {row + 1}: {message}")
        return line_error(self.source, row + 1, message)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[str]]:
        """Each utterance's words, with spaces between their phones."""
        words = map(" ".join, self.words)
        return (list(islice(words, count)) for count in np.diff(self.offsets).tolist())

    def __repr__(self) -> str:
        return f"<{len(self):,} utterances of {len(self.words):,} words>"

    def lines(self) -> list[str]:
        """Each utterance as text, with `||` between its words."""
        return [f" {SEPARATOR} ".join(words) for words in self]

    def cut_at(self, bounds: np.ndarray) -> "Utterances":
        """The same phones with other word boundaries, among which are the utterances' edges."""
        offsets = np.searchsorted(bounds, self.words.offsets[self.offsets])
        return Utterances(self.words.with_ids(self.words.ids, bounds), offsets, self.source)

    def phones(self) -> Batch:
        """`words`, with only the first spelling of a phone that has several."""
        first: dict[str, int] = {}
        same = [first.setdefault(form, n) for n, form in enumerate(self.words.forms)]
        ids = np.array(same, np.uint32)[self.words.ids]
        return self.words.with_ids(ids, self.words.offsets).compact()

    def types(self) -> tuple[Batch, np.ndarray]:
        """The different words in order of appearance, and which of them each token is."""
        return self.phones().distinct()

    def places(self) -> np.ndarray:
        """Each token's place in a text that has an edge around each utterance with words."""
        counts = np.diff(self.offsets)
        return np.arange(len(self.words)) + np.repeat(np.cumsum(counts > 0), counts)


UtterancesLike = Utterances | Iterable[str | Iterable[Symbols]]
