"""The lexicon: entries, each a sequence of symbols, perhaps with a word and a cost."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.errors import Error, line_error
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.core.model_file import Contents, Saved, flat, pack_text, unpack_text
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.symbols import SymbolTable, nfc
from wfst_phon.formats.lexicon import read_lexicon
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.stage import Stage
from wfst_phon.search.edit_weights import MAX_COST, UNIT
from wfst_phon.search.trie import Tries, build_tries

MAX_ENTRY = 10_000  # symbols


class Entry(NamedTuple):
    symbols: tuple[str, ...]
    word: str | None
    cost: float


class Lexicon(Stage, Saved):
    """Immutable and picklable. Make one with `read`, `of` or `wfst_phon.load`.

    Homophones are separate entries. An entry given twice keeps its first place and least cost.
    """

    kind = "lexicon"

    def __init__(self, entries: Batch, words: list[str] | None, costs: np.ndarray) -> None:
        self.entries, self.words, self.costs = entries, words, costs

    @classmethod
    def read(cls, path: FilePath, *, format: str = "auto", split: str = "space") -> "Lexicon":
        """Reads a word list or a dictionary. `format` is auto, entries, dictionary or lexiconp."""
        words, entries, costs, lines, counted = read_lexicon(path, format, split)
        for row in np.flatnonzero(entries.lengths > MAX_ENTRY)[:1]:
            message = f"an entry may have at most {MAX_ENTRY:,} symbols"
            raise line_error(display_name(path), lines[row], message)
        return cls(entries, words, costs)._without_repeats(counted)

    @classmethod
    def of(
        cls,
        entries: Iterable[Symbols] | Mapping[str, Symbols],
        *,
        words: Iterable[str] | None = None,
        costs: Iterable[float] | None = None,
        split: str = "space",
    ) -> "Lexicon":
        """From entries, beside `words` and `costs`; or from `{word: entry or entries}`."""
        if isinstance(entries, str):
            raise Error("expected a list of entries, not one string; Lexicon.read opens a file")
        if isinstance(entries, Mapping):
            rows = [(word, entry) for word, given in entries.items() for entry in _variants(given)]
            words, entries = [word for word, _ in rows], [entry for _, entry in rows]
        batch = Batch.of(list(entries), split)
        if words is None and (batch.lengths == 2).all() and " " in "".join(batch.spellings):
            raise Error("for pairs of a word and its entry, give a dict, or give `words=`")
        lexicon = cls(batch, None if words is None else list(words), np.empty(0))
        return lexicon.with_costs(
            np.zeros(len(batch)) if costs is None else costs
        )._without_repeats()

    def _check(self) -> None:
        if len(self) == 0 or self.entries.lengths.max() > MAX_ENTRY:
            raise Error(f"a lexicon needs entries, each of at most {MAX_ENTRY:,} symbols")
        if self.costs.shape != (len(self),) or not (np.abs(self.costs) <= MAX_COST).all():
            raise Error(f"each entry needs one cost, no larger than {MAX_COST:,.0f}")
        if self.words is not None and (
            len(self.words) != len(self) or {*map(type, self.words)} != {str}
        ):
            raise Error("each entry needs one word, as a string")

    def _without_repeats(self, add: bool = False) -> "Lexicon":
        groups = self.homophones
        costs, keep = self.costs.copy(), np.ones(len(self), np.bool_)
        first: dict[tuple[int, str], int] = {}
        for entry in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
            word = nfc(self.words[entry]) if self.words else ""
            kept = first.setdefault((groups[entry], word), entry)
            if kept != entry:
                a, b = costs[kept], costs[entry]
                costs[kept], keep[entry] = -np.logaddexp(-a, -b) if add else min(a, b), False
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        words = self.words and [self.words[row] for row in rows.tolist()]
        return Lexicon(self.entries.take(rows), words, costs[rows])

    def with_costs(self, costs: Iterable[float]) -> "Lexicon":
        """The same entries, each with a new cost."""
        try:
            values = np.fromiter(costs, np.float64)
        except (TypeError, ValueError):
            values = np.empty(0)
        lexicon = Lexicon(self.entries, self.words, values)
        lexicon._check()
        return lexicon

    @cached_property
    def homophones(self) -> np.ndarray:
        """For each entry, the last with the same symbols."""
        following = self.tries.next_entry
        last = np.where(following < 0, np.arange(len(self)), following)
        while (last[last] != last).any():
            last = last[last]
        return last

    @cached_property
    def word_ids(self) -> tuple[np.ndarray, dict[str, int]]:
        """Each entry's word as a number, and the numbers of the words in NFC."""
        numbers: dict[str, int] = {}
        ids = [numbers.setdefault(nfc(word), len(numbers)) for word in self.words or ()]
        return np.array(ids, np.int64), numbers

    @property
    def symbols(self) -> tuple[str, ...]:
        """The symbols of the entries, in the order of `to_fst()`'s input table."""
        return tuple(sorted(set(self.entries.forms[1:])))

    @cached_property
    def labels(self) -> np.ndarray:
        """The ids of `entries`, but only the first for a symbol that has several spellings."""
        first: dict[str, int] = {}
        same = [first.setdefault(form, n) for n, form in enumerate(self.entries.forms)]
        return np.array(same, np.uint32)[self.entries.ids]

    @cached_property
    def tries(self) -> Tries:
        weights = np.rint(self.costs * UNIT).astype(np.int64)
        return build_tries(self.labels, self.entries.offsets, weights)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, row: int) -> Entry:
        word = self.words[row] or None if self.words else None
        return Entry(tuple(self.entries[row]), word, float(self.costs[row]))

    def info(self) -> dict[str, Any]:
        sizes = {"entries": len(self), "words": len({*(self.words or ())} - {""})}
        return {"kind": self.kind, **sizes, "symbols": len(self.symbols)}

    def to_arrays(self, labels: np.ndarray | None = None, arc_type: str = "standard") -> FstArrays:
        """A trie whose last arc, for each entry, reads nothing and writes its word or label."""
        inputs = SymbolTable(self.symbols)
        ids = np.array([0, *map(inputs.ids.get, self.entries.forms[1:])], np.uint32)
        weights = np.zeros(len(self), np.int64)
        nodes = build_tries(ids[self.entries.ids], self.entries.offsets, weights, 1).nodes
        copies = labels is None and self.words is None
        outputs = inputs if copies else SymbolTable(sorted({*map(nfc, self.words or ())} - {""}))
        if labels is None:
            labels = np.array([outputs.ids.get(nfc(word), 0) for word in self.words or [""]])
        # Node 1, the root of the backward trie that is not built, serves as the final state.
        ends = np.setdiff1d(np.flatnonzero(nodes["entry"] >= 0), [1], assume_unique=True)
        source = np.empty(len(self), np.int64)
        source[self.homophones[nodes["entry"][ends]]] = ends
        source = source[self.homophones]
        order = np.argsort(nodes["first"], kind="stable")
        parent = np.repeat(order, (nodes["end"] - nodes["first"])[order])

        arcs = np.zeros(len(self) + len(parent), arc_dtype(arc_type))
        last, steps = arcs[: len(self)], arcs[len(self) :]
        last["output"], last["weight"], last["target"] = labels, self.costs, 1
        steps["input"], steps["target"] = nodes["label"][2:], np.arange(2, len(nodes))
        steps["output"] = steps["input"] * copies
        source = np.append(source, parent)
        return FstArrays(
            0,
            np.where(np.arange(len(nodes)) == 1, 0, np.inf),
            offsets_of(np.bincount(source, None, len(nodes))),
            arcs[np.lexsort((arcs["input"], source))],
            dict(enumerate(inputs.names())),
            dict(enumerate(outputs.names())),
            arc_type,
            unknown=-1,
        )

    def to_saved(self) -> Contents:
        facts, arrays = self.entries.to_saved()
        if self.words is not None:
            arrays["words"] = pack_text(self.words)
        return facts, arrays | {"costs": self.costs}

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Lexicon":
        words = unpack_text(arrays["words"]) if "words" in arrays else None
        lexicon = cls(Batch.from_saved(manifest, arrays), words, flat(arrays["costs"], np.float64))
        lexicon._check()
        return lexicon

    def __repr__(self) -> str:
        return f"<Lexicon: {len(self):,} entries>"


def paired(
    lexicon: Lexicon, queries: Batch, rows: np.ndarray, entries: np.ndarray, invert: bool
) -> Pairs:
    """Some queries, each with an entry, which comes first if `invert` is set."""
    sides = queries.take(rows), lexicon.entries.take(entries)
    return Pairs(sides[invert], sides[not invert], np.ones(len(rows)))


def _variants(given: Any) -> Sequence[Symbols]:
    """A list is one entry's symbols, unless its items are themselves sequences."""
    several = not isinstance(given, str) and any(not isinstance(s, str) or " " in s for s in given)
    return given if several else [given]
