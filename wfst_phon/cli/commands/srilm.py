"""The commands that take SRILM's flags."""

import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import click

from wfst_phon.cli import options

_NUMBERED = re.compile(
    r"-(u?kndiscount|wbdiscount|cdiscount|addsmooth|interpolate|gt(?=\d+m))([1-9]\d?)(min|max)?"
)
_COUNT = click.IntRange(0, 10**12)


class _Flags(click.Command):
    """Names an unknown flag whole, where click would take `-abc` for `-a -b -c`.

    Flags with an order's digit are gathered as `numbered`: (flag without it, order, value).
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known: dict[str, Any] = {name: own for own in self.get_params(ctx) for name in own.opts}
        plain, numbered, rest = [], [], iter(args)
        for flag in rest:
            if flag.startswith("--") and "=" in flag:  # one of our own, as in --jobs=2
                plain.append(flag)
                continue
            match = _NUMBERED.fullmatch(flag)
            option = known.get(f"-{match[1]}{match[3] or ''}" if match else flag)
            if option is None and flag.startswith("-"):
                raise click.UsageError(f"{flag} is not supported", ctx)
            value = True if option is None or option.is_flag else next(rest, None)
            if value is None:
                raise click.UsageError(f"{flag} needs a value", ctx)
            if match and option:
                numbered.append((option.name, int(match[2]), option.type(value, option, ctx)))
            else:
                plain += [flag] if value is True else [flag, str(value)]
        ctx.meta["numbered"] = numbered
        return super().parse_args(ctx, plain)


def _flag(name: str, help: str) -> Callable:
    return click.option(name, is_flag=True, help=help)


def _file(name: str, help: str, **settings: Any) -> Callable:
    return click.option(name, metavar="FILE", help=help, **settings)


def _value(*names: str, help: str, type: Any, default: float | None = None) -> Callable:
    metavar = "N" if isinstance(type, click.IntRange) else "X"
    return click.option(
        *names, type=type, default=default, show_default=True, metavar=metavar, help=help
    )


def _order(default: int) -> Callable:
    return _value("-order", help="The longest n-gram.", type=click.IntRange(1, 32), default=default)


_lm = _file("-lm", "The model: an ARPA file, or a saved n-gram model.", required=True)
_tolower = _flag("-tolower", "Fold A to Z in the text.")
_prune = _value("-prune", help="The threshold for entropy pruning.", type=options.Number(0))
_no_eos = _flag("-no-eos", "Do not add </s>.")
_no_tags = options.together(_flag("-no-sos", "Do not add <s>."), _no_eos)
_tagging = options.together(
    _lm,
    _file("-text", "The input. Default: standard input.", default="-"),
    _flag("-keep-unk", "Print unknown words as they are, not as <unk>."),
    _flag("-unk", "Accepted; the model decides whether <unk> is a word."),
    _value(
        "-unk-prob",
        help="The log probability of an impossible word.",
        type=options.Number(-1e6, 0),
        default=-100,
    ),
    _flag("-fb", "The likeliest choice at each position, not the likeliest path."),
    _flag("-posteriors", "Print each choice's probability."),
    _flag("-totals", "Print the best path's log probability; with -fb, that of all paths."),
    _value("-nbest", help="Print the N best paths.", type=click.IntRange(1, 10_000), default=1),
    _flag("-continuous", "Ignore line breaks, and print a line for each token."),
    _flag("-logmap", "The map holds base-10 logarithms."),
    _value("-lmw", help="The model's weight.", type=options.Number(0, 1e6), default=1),
    _value("-mapw", help="The map's weight.", type=options.Number(0, 1e6), default=1),
    click.option("-escape", metavar="TEXT", help="Pass through the lines that begin so."),
    _tolower,
    options.engine,
    options.jobs,
)


@click.group(context_settings={"help_option_names": ["-h", "-help", "--help"]})
def srilm() -> None:
    """Run a command line written for SRILM.

    \b
    Example:
      wfst-phon srilm ngram-count -text data/sentences.txt -lm en.arpa -unk -wbdiscount
    """


@srilm.command("ngram-count", cls=_Flags)
@_file("-text", "Training text, a sentence a line.")
@_file("-read", "Counts to start from.")
@_file("-lm", "Write the model here, as ARPA.")
@_file("-write", "Write the counts here.")
@_file("-write-vocab", "Write the vocabulary here.")
@_order(3)
@_file("-vocab", "The vocabulary. Other words count as <unk>.")
@_flag("-unk", "Make <unk> a word.")
@_flag("-kndiscount", "Modified Kneser-Ney.")
@_flag("-ukndiscount", "Original Kneser-Ney.")
@_flag("-wbdiscount", "Witten-Bell.")
@_value("-cdiscount", help="Absolute discounting.", type=options.Number(0, 1))
@_value("-addsmooth", help="Additive smoothing.", type=options.Number(0, 1e9))
@_flag("-interpolate", "Blend in the next lower order.")
@_value("-gtmin", help="The least count kept. Default: 1, and 2 from order 3.", type=_COUNT)
@_value("-gtmax", help="The largest count that Good-Turing discounts. Default: 7.", type=_COUNT)
@_prune
@_tolower
@_no_tags
@_flag("-sort", "Accepted; counts are always sorted.")
@click.pass_context
def _ngram_count(context: click.Context, **given: Any) -> None:
    """Count n-grams, and estimate a model.

    A digit limits a smoothing flag to one order, as in -kndiscount2 or -gt3min. An order with no
    method uses Good-Turing.

    \b
    Example:
      wfst-phon srilm ngram-count -text data/sentences.txt -lm en.arpa -unk -wbdiscount
    """
    from wfst_phon.cli.srilm_models import ngram_count
    from wfst_phon.core.files import check_output

    flags = SimpleNamespace(**given, numbered=context.meta["numbered"])
    if not (flags.text or flags.read):
        raise click.UsageError("give -text FILE, or -read FILE")
    for output in filter(None, (flags.lm, flags.write, flags.write_vocab)):
        check_output(output, [flags.text, flags.read, flags.vocab])
    ngram_count(flags)


@srilm.command("ngram", cls=_Flags)
@_lm
@_order(3)
@_file("-ppl", "Report this text's perplexity.")
@_value("-debug", help="1 adds each sentence, 2 each word.", type=click.IntRange(0, 2), default=0)
@_flag("-unk", "Expect <unk> to be a word.")
@_file("-mix-lm", "Mix with this model.")
@_value("-lambda", "weight", help="The weight of -lm.", type=options.Number(0, 1), default=0.5)
@_flag("-renorm", "Recompute the back-off weights.")
@_prune
@_file("-write-lm", "Write the model here, as ARPA.")
@_value("-gen", help="Print N random sentences.", type=click.IntRange(0, 10**7))
@_value("-seed", help="For -gen.", type=_COUNT, default=0)
@_tolower
@_no_tags
def _ngram(**given: Any) -> None:
    """Score text with a model, or mix, prune or sample it.

    \b
    Example:
      wfst-phon srilm ngram-count -text data/sentences.txt -lm en.arpa -unk -wbdiscount
      wfst-phon srilm ngram -lm en.arpa -unk -ppl data/sentences.txt
    """
    from wfst_phon.cli.srilm_models import ngram
    from wfst_phon.core.files import check_output

    if given["write_lm"]:
        check_output(given["write_lm"], [given["ppl"]])
    ngram(SimpleNamespace(**given))


def _tag(given: dict[str, Any]) -> None:
    from wfst_phon.cli.srilm_tagging import Tagger

    whole = "-text-map" if given.get("text_map") else "-continuous" if given["continuous"] else None
    if whole and given["escape"]:
        raise click.UsageError(f"-escape is not supported with {whole}")
    Tagger(SimpleNamespace(**given)).run()


@srilm.command("hidden-ngram", cls=_Flags)
@_file("-hidden-vocab", "The tokens that may be inserted, one a line.")
@_file("-text-map", "In place of -text: a word a line, then its events and their likelihoods.")
@_flag("-force-event", "Insert an event after every token.")
@_order(3)
@_tagging
def _hidden_ngram(**given: Any) -> None:
    """Insert hidden events, such as punctuation marks, between words.

    \b
    Example:
      wfst-phon srilm ngram-count -text data/sentences.txt -lm en.arpa -unk -wbdiscount
      echo , > marks.txt
      echo 'Yes please .' | wfst-phon srilm hidden-ngram -lm en.arpa -hidden-vocab marks.txt
    """
    if given["text_map"] and given["text"] != "-":
        raise click.UsageError("give -text or -text-map, not both")
    if not (given["hidden_vocab"] or given["text_map"]):
        raise click.UsageError("give the tokens to insert, with -hidden-vocab FILE")
    _tag(given)


@srilm.command("disambig", cls=_Flags)
@_file("-map", "On each line a word, then its candidates and their probabilities.", required=True)
@_flag("-scale", "Divide the map's probabilities by the candidates' unigram probabilities.")
@_no_eos
@_order(2)
@_tagging
def _disambig(**given: Any) -> None:
    """Replace each word by the best of its candidates, such as its cased spellings.

    \b
    Example:
      wfst-phon srilm ngram-count -text data/sentences.txt -lm en.arpa -unk -wbdiscount
      echo 'the The the' > map.txt
      echo 'the bill .' | wfst-phon srilm disambig -lm en.arpa -order 3 -map map.txt -keep-unk
    """
    _tag(given)
