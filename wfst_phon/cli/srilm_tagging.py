"""What `srilm hidden-ngram` and `srilm disambig` read and print."""

from dataclasses import replace
from itertools import islice, pairwise
from types import SimpleNamespace

import numpy as np

from wfst_phon.cli.srilm_models import open_table
from wfst_phon.cli.streaming import Text, stream, text_lines
from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import log
from wfst_phon.core.files import display_name
from wfst_phon.formats import srilm
from wfst_phon.formats.text import Block, read_blocks
from wfst_phon.formats.writer import format_rows
from wfst_phon.ngram.table import LN10
from wfst_phon.ngram.tagging import NO_EVENT, HiddenEvents, WordMap, token_machine
from wfst_phon.ngram.vocabulary import END, with_tags

_BLOCK = 1 << 21

Answer = tuple[Text, np.ndarray]  # the text, and how many lines of it each sentence has


class Tagger:
    """Runs either command. `flags` has an attribute for each of its flags."""

    def __init__(self, flags: SimpleNamespace) -> None:
        self.flags, self.hidden = flags, hasattr(flags, "hidden_vocab")
        table = open_table(flags.lm, flags.order)
        self.machine = token_machine(table, -flags.unk_prob * LN10, flags.lmw)
        path = flags.text_map if self.hidden else flags.map
        words, sets = srilm.read_map(path, flags.logmap) if path is not None else ([], None)
        self.words = [*map(srilm.fold, words)] if flags.tolower else words
        if path and not words:
            log.warning(f"{display_name(path)} is empty")
        self.source: HiddenEvents | WordMap
        if sets and not self.hidden:
            self.source = WordMap(self.words, sets, flags.keep_unk)
            vocabulary = table.trie.vocabulary
            if words and (vocabulary.encode(sets.options) == vocabulary.unknown).all():
                log.warning(
                    f"{display_name(path)}: no line has a candidate that the model knows; give a "
                    "word and then its candidates, unquoted, with spaces or tabs between"
                )
            if flags.scale:
                self.source.scale(table)
            return
        events = self._hidden_vocabulary()
        if sets:  # set 0 follows the words that list no events of their own
            self.sets = np.arange(1, len(words) + 1) * (sets.options.lengths > 0)
            options = Batch.concatenate([events.options, sets.options])
            events = srilm.Alternatives(options, np.append(events.costs, sets.costs))
        self.source = HiddenEvents(table.trie.vocabulary, events, flags.keep_unk, flags.force_event)

    def _hidden_vocabulary(self) -> srilm.Alternatives:
        path = self.flags.hidden_vocab
        events = srilm.read_vocabulary(path, self.flags.tolower) if path else []
        if path and not events:
            log.warning(f"{display_name(path)} is empty, so nothing is inserted")
        events = sorted({*events, NO_EVENT})
        return srilm.Alternatives(Batch.of([events]), np.zeros(len(events)))

    def run(self) -> None:
        flags = self.flags
        if self.hidden and flags.text_map:
            stream(self._answer_text_map, [flags.text_map], "-", 1)
        elif flags.continuous:
            stream(self._answer_continuous, [flags.text], "-", 1)
        else:
            size = _BLOCK // (8 if flags.posteriors or flags.nbest > 1 else 1)  # these print much
            stream(self._answer_block, read_blocks(flags.text, size), "-", flags.jobs)

    def _answer_text_map(self, path: str) -> tuple[int, Text]:
        assert isinstance(self.source, HiddenEvents)
        words = self.words
        ends = [n for n, word in enumerate(words, 1) if word == END and not self.flags.continuous]
        tokens = Batch.whole(words)
        tokens = tokens.with_ids(tokens.ids, np.unique([0, *ends, len(words)]))
        choices = self.source.choices(tokens, self.sets)
        choices = replace(choices, source=display_name(path), line_numbers=tokens.offsets + 1)
        return len(words), self._answer(tokens, choices)[0]

    def _answer_continuous(self, path: str) -> tuple[int, Text]:
        lines = srilm.read_text(path, self.flags.tolower)
        tokens = lines.with_ids(lines.ids, np.unique([0, len(lines.ids)]))
        return len(lines), self._answer(tokens, self.source.choices(tokens))[0]

    def _answer_block(self, block: Block) -> tuple[int, Text]:
        tokens, rows, escaped = srilm.parse_lines(block, self.flags.tolower, self.flags.escape)
        if not self.hidden:
            tokens = with_tags(tokens, end=not self.flags.no_eos)
        choices = self.source.choices(tokens)
        choices = replace(choices, source=block.source, line_numbers=block.first_line + rows)
        text, sizes = self._answer(tokens, choices)
        if escaped:
            lines = iter(bytes(text).decode().split("\n"))
            answers = ("\n".join(islice(lines, size)) for size in sizes.tolist())
            by_row = dict(zip(rows.tolist(), answers, strict=True)) | escaped
            text = text_lines(by_row[row] for row in sorted(by_row))
        return len(rows), text

    def _answer(self, tokens: Batch, choices: Choices) -> Answer:
        flags, machine, ones = self.flags, self.machine, np.ones(len(tokens), np.int64)
        if not len(tokens):
            return b"", ones
        if flags.mapw != 1:
            np.multiply(choices.costs, flags.mapw, out=choices.costs, where=choices.costs < np.inf)
        how = {"engine": flags.engine, "jobs": 1}
        if flags.totals:
            search = machine.total_costs if flags.fb else machine.decode_many
            found = search(choices, **how)
            costs = found if isinstance(found, np.ndarray) else found.costs
            return text_lines(f"{value:g}" for value in (0 - costs / LN10).tolist()), ones
        if flags.posteriors:
            return self._posteriors(tokens, choices, machine.posteriors(choices, **how)[1])
        if flags.nbest > 1:
            return _ranked(choices, machine.decode_top_many(choices, flags.nbest, **how))
        if flags.fb:
            chosen = _likeliest(choices.options, machine.posteriors(choices, **how)[1])
        else:
            chosen = machine.decode_many(choices, **how).chosen
        ids, cuts = choices.options.ids[chosen], choices.lines
        if flags.continuous:  # a line for each token
            cuts = np.arange(0, len(ids) + 1, 1 + self.hidden)
        out = choices.options.with_ids(ids[ids > 0], offsets_of(ids > 0)[cuts])
        return format_rows([out], None, np.zeros(len(out), np.bool_)), ones

    def _posteriors(self, tokens: Batch, choices: Choices, shares: np.ndarray) -> Answer:
        options, labels = choices.options, self.source.labels(tokens)
        names = [
            NO_EVENT,
            *(
                "<unk>" if form.startswith(" ") else spelling
                for spelling, form in zip(options.spellings[1:], options.forms[1:], strict=True)
            ),
        ]
        pairs = zip(options.ids.tolist(), shares.tolist(), strict=True)
        cells = [f"{names[option]} {share:g}" for option, share in pairs]
        spans = list(pairwise(options.offsets.tolist()))[self.hidden :: 1 + self.hidden]
        rows = zip(tokens.ids.tolist(), spans, strict=True)
        lines = (f"{labels[token]}\t {' '.join(cells[a:b])}" for token, (a, b) in rows)
        return text_lines(lines), tokens.lengths


def _likeliest(options: Batch, shares: np.ndarray) -> np.ndarray:
    """The place of each position's first option that no other beats."""
    starts = options.offsets[:-1]
    best = np.flatnonzero(shares == np.repeat(np.maximum.reduceat(shares, starts), options.lengths))
    return best[np.searchsorted(best, starts)]


def _ranked(choices: Choices, lines: list[list]) -> Answer:
    spelt = dict(zip(choices.options.forms, choices.options.spellings, strict=True))
    text = text_lines(
        f"NBEST_{rank} {0 - cost / LN10:g} {' '.join(spelt.get(word, word) for word in words)}"
        for hypotheses in lines
        for rank, (words, cost) in enumerate(hypotheses)
    )
    return text, np.array([*map(len, lines)])
