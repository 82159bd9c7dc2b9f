"""The commands that learn to pronounce words, pronounce them, and score the result."""

from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options
from wfst_phon.cli.commands.lexicon import open_lexicon

if TYPE_CHECKING:
    from wfst_phon.core.parallel import Jobs


def _entries(path: str, form: str, split: str) -> Any:
    """A dictionary's words with their phones."""
    from wfst_phon.core.errors import Error, excerpt
    from wfst_phon.core.files import display_name

    lexicon = open_lexicon(path, form, split)
    words = lexicon.words or [""]
    if "" in words:
        line = excerpt(" ".join(lexicon[words.index("")].symbols))
        raise Error(
            f"{display_name(path)}: no word in {line}; put a tab between each word and its phones, "
            "or add --lexicon-format dictionary"
        )
    return lexicon


@click.command("g2p")
@options.sources
@options.model_output
@click.option(
    "--order",
    type=click.IntRange(1, 12),
    default=7,
    show_default=True,
    metavar="N",
    help="How many letters an n-gram spans.",
)
@click.option("--keep-case", is_flag=True, help="Capitals are letters of their own.")
@click.option(
    "--plain", is_flag=True, help="One n-gram model: less accurate, but smaller and quicker."
)
@options.lexicon_format
@options.split(each="the word (always chars) and one for the phones")
@options.jobs
def train_g2p(sources: list[str], output: str, lexicon_format: str, split: str, **how: Any) -> None:
    """Learn to pronounce from lines `word<TAB>phones`, or from a CMUdict or Kaldi dictionary.

    \b
    Example:
      wfst-phon train g2p data/lexicon.tsv -o g2p.wfst
    """
    import numpy as np

    from wfst_phon.core.batch import Batch
    from wfst_phon.core.files import check_output
    from wfst_phon.core.splitting import column_modes
    from wfst_phon.g2p.model import Pronouncer
    from wfst_phon.lexicon.model import Lexicon

    check_output(output, sources)
    parts = [_entries(source, lexicon_format, column_modes(split, 2)[1]) for source in sources]
    words = [word for part in parts for word in part.words]
    whole = Lexicon(
        Batch.concatenate([part.entries for part in parts]), words, np.zeros(len(words))
    )
    Pronouncer.train(whole, **how).save(output)


@click.command()
@options.source
@options.model("A model from `train g2p`.", required=True)
@options.top("Print `word<TAB>phones<TAB>probability` for the K likeliest pronunciations.")
@options.lexicon("Look words up in this dictionary first.")
@click.option("--strict", is_flag=True, help="Fail at a character that training did not show.")
@click.option(
    "--beam",
    type=options.Number(0),
    metavar="B",
    help="Drop paths that fall B behind. Default: 7.",
)
@click.option("--exact", is_flag=True, help="Search without a beam.")
@options.split(each="the word (always chars) and one for the lexicon's phones")
@options.output_format("lexiconp")
@options.engine
@options.jobs
@options.output
def pronounce(
    source: str,
    model: str,
    top: int | None,
    lexicon: str | None,
    lexicon_format: str,
    strict: bool,
    beam: float | None,
    exact: bool,
    split: str,
    form: str,
    engine: str,
    jobs: "Jobs",
    output: str,
) -> None:
    """Print `word<TAB>phones` for each line's word.

    \b
    Example:
      echo stamp | wfst-phon pronounce -m g2p.wfst --top 3
    """
    if exact and beam is not None:
        raise click.UsageError("--exact searches without a beam; leave out --beam")
    from wfst_phon.cli.streaming import Text, json_lines, stream, text_lines
    from wfst_phon.core.errors import log
    from wfst_phon.core.files import check_output
    from wfst_phon.core.splitting import column_modes
    from wfst_phon.formats.lexiconp import lexiconp_text
    from wfst_phon.formats.text import Block, read_blocks
    from wfst_phon.g2p.spelling import MAX_WORD, Unseen
    from wfst_phon.loading import load

    check_output(output, [source, model, lexicon])
    pronouncer = load(model, "g2p")
    how: dict[str, Any] = {"engine": engine, "jobs": 1}
    if exact or beam is not None:
        how["beam"] = beam
    if lexicon is not None:
        how["lexicon"] = _entries(lexicon, lexicon_format, column_modes(split, 2)[1])
    told: set[str] = set()

    def answer(block: Block) -> tuple[int, Text]:
        words = [line.strip() for line in block.lines()]
        for row, word in enumerate(words):
            if "\t" in word:
                raise block.error(row, "expected one column; choose it with `cut -f`")
            if len(word) > MAX_WORD:
                raise block.error(row, f"a word may have at most {MAX_WORD:,} characters")

        def report(unseen: Unseen) -> None:
            if strict:
                raise block.error(
                    unseen.row, f"{unseen.cause}; add it to the dictionary, or drop --strict"
                )
            if unseen.character not in told:
                told.add(unseen.character)
                log.warning(str(block.error(unseen.row, str(unseen))))

        if top is None and form != "jsonl":  # needs no probabilities
            said = zip(words, pronouncer.pronounce_many(words, report=report, **how), strict=True)
            if form == "lexiconp":
                return len(words), lexiconp_text((w, 1.0, phones) for w, phones in said if w)
            return len(words), text_lines(w and f"{w}\t{' '.join(phones)}" for w, phones in said)
        ranked = pronouncer.pronounce_top_many(words, top or 1, report=report, **how)
        found = [(row, word, p) for row, word in enumerate(words) if word for p in ranked[row]]
        if form == "lexiconp":
            return len(words), lexiconp_text(
                (word, p.probability, p.phones) for _, word, p in found
            )
        if form == "jsonl":
            return len(words), json_lines(
                {"line": block.first_line + row, "word": word, **p._asdict()}
                for row, word, p in found
            )
        return len(words), text_lines(f"{word}\t{p}\t{p.probability:.4g}" for _, word, p in found)

    # Builds the search's tables once, before threads share them.
    answer(Block("".join(sorted(pronouncer.letters))[:20] + "\n", source, 1))
    stream(answer, read_blocks(source, 1 << 14), output, jobs)


@click.command("g2p")
@click.argument("gold")
@click.argument("system", default="-")
@options.lexicon_format
@options.split(1)
@options.output_format()
def evaluate_g2p(gold: str, system: str, lexicon_format: str, split: str, form: str) -> None:
    """Score the output of `pronounce` against a dictionary. Errors are percentages.

    A pronunciation is right if it is any of those listed for its word.

    \b
    Example:
      cut -f1 data/lexicon.tsv | wfst-phon pronounce -m g2p.wfst -o guesses.tsv
      wfst-phon evaluate g2p data/lexicon.tsv guesses.tsv
    """
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.g2p.evaluation import score_pronunciations

    truth, guesses = _entries(gold, lexicon_format, split), _entries(system, "auto", "space")
    scores = score_pronunciations(
        *(zip(side.words, side.entries.normalized(), strict=True) for side in (truth, guesses))
    )
    report(percentages(scores, "word_error", "phone_error", "top_error"), form)
