"""Gibbs samplers over a Pitman-Yor bigram model of words: for boundaries, and for words' labels.

A text is one array of words in which the edge, the highest id, stands before and after each
utterance. With discounts of 0 the model is Goldwater's hierarchical Dirichlet process.
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, scramble, u

_FREE, _TABLES, _DISHES = range(3)
_PASSAGE = 100  # words
_REPEAT_WEIGHT = 0.5


class Prior(NamedTuple):
    discount: float
    strength: float


class Restaurants(NamedTuple):
    """A Chinese restaurant for each context. Tables are chained in buckets by context and dish."""

    prior: Prior
    buckets: np.ndarray
    key: np.ndarray  # by table
    size: np.ndarray  # by table
    following: np.ndarray  # by table: the next in its bucket, or the next free one; -1 at the end
    guests: np.ndarray  # by context
    tables: np.ndarray  # by context
    served: np.ndarray  # by dish: at how many tables
    totals: np.ndarray  # the first free table, the tables in use, and the dishes served

    @classmethod
    def empty(cls, prior: Prior, ids: int, guests: int) -> "Restaurants":
        return cls(
            Prior(*map(float, prior)),
            np.full(1 << guests.bit_length(), -1, np.int32),
            np.zeros(guests, np.int64),
            np.zeros(guests, np.int32),
            np.arange(1, guests + 1, dtype=np.int32),
            np.zeros(ids, np.int32),
            np.zeros(ids, np.int32),
            np.zeros(ids, np.int32),
            np.zeros(3, np.int64),
        )


class Candidates(NamedTuple):
    """For each surface form, the words that it may stand for, and p(form | word)."""

    words: np.ndarray  # (forms, width)
    chances: np.ndarray  # (forms, width)
    unlisted: np.ndarray  # (forms,): what to assume for any other word


@helper
def _bucket(r: Restaurants, key: int) -> np.uint64:
    return scramble(u(key) ^ u(key) >> u(29)) >> u(32) & u(len(r.buckets) - 1)


@helper
def _pull(r: Restaurants, context: int, dish: int) -> float:
    """The discounted guests at the tables that serve a dish."""
    key, total = context << 32 | dish, 0.0
    table = r.buckets[_bucket(r, key)]
    while table >= 0:
        if r.key[u(table)] == key:
            total += r.size[u(table)] - r.prior.discount
        table = r.following[u(table)]
    return total


@helper
def _openness(r: Restaurants, context: int) -> float:
    return r.prior.strength + r.prior.discount * r.tables[u(context)]


@helper
def _unigram(r: Restaurants, prior: Prior, word: int, base: float) -> float:
    """The bigrams' back-off, which counts their tables."""
    fresh = (prior.strength + prior.discount * r.totals[_DISHES]) * base
    return (max(r.served[u(word)] - prior.discount, 0.0) + fresh) / (
        r.totals[_TABLES] + prior.strength
    )


@kernel
def _seat(r: Restaurants, context: int, dish: int, base: float, draw: float) -> tuple[int, float]:
    """Returns a new guest's table and the dish's chance. With `draw` 0, a dish has one table."""
    key = context << 32 | dish
    bucket = _bucket(r, key)
    weight = _pull(r, context, dish) + _openness(r, context) * base
    chance = weight / (r.guests[u(context)] + r.prior.strength)
    r.guests[u(context)] += 1
    rest, table = weight * draw, i64(r.buckets[bucket])
    while table >= 0:
        if r.key[u(table)] == key:
            rest -= r.size[u(table)] - r.prior.discount
            if rest < 0:
                r.size[u(table)] += 1
                return table, chance
        table = i64(r.following[u(table)])
    table = r.totals[_FREE]
    r.totals[_FREE] = r.following[table]
    r.key[table], r.size[table], r.following[table] = key, 1, r.buckets[bucket]
    r.buckets[bucket] = table
    r.tables[context] += 1
    r.totals[_TABLES] += 1
    r.totals[_DISHES] += r.served[dish] == 0
    r.served[dish] += 1
    return table, chance


@kernel
def _leave(r: Restaurants, table: int) -> None:
    key = r.key[u(table)]
    context, dish = key >> 32, key & 0xFFFFFFFF
    r.guests[u(context)] -= 1
    r.size[u(table)] -= 1
    if r.size[u(table)]:
        return
    bucket = _bucket(r, key)
    before = r.buckets[bucket]
    if before == table:
        r.buckets[bucket] = r.following[table]
    else:
        while r.following[u(before)] != table:
            before = r.following[u(before)]
        r.following[before] = r.following[table]
    r.following[table], r.totals[_FREE] = r.totals[_FREE], table
    r.tables[context] -= 1
    r.totals[_TABLES] -= 1
    r.served[dish] -= 1
    r.totals[_DISHES] -= r.served[dish] == 0


class Segmenting(NamedTuple):
    """A chain's state. Places count the phones, and an edge after each utterance."""

    phones: np.ndarray  # by place; 0 at an edge
    words: np.ndarray  # [place, length - 1]: the word that ends there
    lengths: np.ndarray  # by place: of the word that now ends there, or 0
    seats: np.ndarray  # by place: that word's table, or -1
    bigrams: Restaurants
    unigrams: Prior
    in_context: bool  # False makes the edge every word's context


@helper
def _temper(chance: float, power: float) -> float:
    return chance if power == 1 else chance**power


@helper
def _weigh_endings(
    s: Segmenting,
    start: int,
    place: int,
    word: int,
    unigram: float,
    power: float,
    reach: np.ndarray,
) -> float:
    """Fills `reach[0]` with the chance of each word's ending before `place`, and then `word`."""
    r, total = s.bigrams, 0.0
    for k in range(min(place - start, reach.shape[1])):
        context = i64(s.words[place - 1, k] if s.in_context else len(r.guests) - 1)
        weight = _pull(r, context, word) if r.guests[u(context)] else 0.0
        weight += _openness(r, context) * unigram
        reach[0, k] = reach[place - start, k] * _temper(
            weight / (r.guests[u(context)] + r.prior.strength), power
        )
        total += reach[0, k]
    return total


@kernel
def resegment(
    s: Segmenting,
    spans: np.ndarray,
    spelling: np.ndarray,
    nuclei: np.ndarray,
    stop: float,
    power: float,
    seed: int,
    reach: np.ndarray,
    bases: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Redraws each utterance's boundaries at once (Mochihashi, Yamada and Ueda 2009).

    A word's base probability is a product of `spelling[phone, next phone]` with 0 at both ends,
    and of its phones' greatest entry in `nuclei`. The edge's is `stop`. Probabilities are raised
    to `power`. `reach` and `bases` are scratch space by place in the utterance and word length,
    and `sums` has two columns.
    """
    np.random.seed(seed)
    r, longest, edge = s.bigrams, s.words.shape[1], len(s.bigrams.guests) - 1
    for utterance in range(len(spans)):
        start, end = spans[utterance, 0], spans[utterance, 1]
        for place in range(start, end + 1):
            if s.seats[place] >= 0:
                _leave(r, i64(s.seats[place]))
            s.seats[place], s.lengths[place] = -1, 0

        # Forwards. Row t of `reach` is scaled to add up to 1, by dividing by sums[t, 0].
        for t in range(1, end - start + 1):
            last = start + t - 1
            inside, nucleus, scale, total = (1 - stop) * spelling[s.phones[last], 0], 0.0, 1.0, 0.0
            for k in range(min(t, longest)):
                first, word = last - k, i64(s.words[last, k])
                phone = s.phones[u(first)]
                nucleus = max(nucleus, nuclei[phone])
                bases[t, k] = inside * spelling[0, phone] * nucleus
                unigram = _unigram(r, s.unigrams, word, bases[t, k])
                if first == start:
                    chance = _pull(r, edge, word) + _openness(r, edge) * unigram
                    chance = _temper(chance / (r.guests[edge] + r.prior.strength), power)
                elif r.served[u(word)]:
                    chance = _weigh_endings(s, start, first, word, unigram, power, reach)
                else:
                    chance = sums[t - k - 1, 1] * _temper(unigram, power)
                reach[t, k] = chance * scale
                total += reach[t, k]
                if first > start:
                    inside *= spelling[s.phones[u(first - 1)], phone]
                    scale /= sums[t - k - 1, 0]
            sums[t, 0], sums[t, 1] = total, 0.0
            for k in range(min(t, longest)):
                context = i64(s.words[last, k] if s.in_context else edge)
                reach[t, k] /= total
                backoff = _openness(r, context) / (r.guests[u(context)] + r.prior.strength)
                sums[t, 1] += reach[t, k] * _temper(backoff, power)

        place, word, base = end, edge, stop
        while place > start:
            unigram = _unigram(r, s.unigrams, word, base)
            rest = _weigh_endings(s, start, place, word, unigram, power, reach) * np.random.random()
            k = 0
            while k + 1 < min(place - start, longest) and rest >= reach[0, k]:
                rest, k = rest - reach[0, k], k + 1
            s.lengths[place - 1] = k + 1
            place, word, base = place - k - 1, i64(s.words[place - 1, k]), bases[place - start, k]

        context = edge
        for place in range(start, end + 1):
            if place == end or s.lengths[place]:
                k = s.lengths[place] - 1
                word = edge if place == end else i64(s.words[place, k])
                base = stop if place == end else bases[place - start + 1, k]
                unigram = _unigram(r, s.unigrams, word, base)
                s.seats[place] = _seat(r, context, word, unigram, np.random.random())[0]
                context = word if s.in_context else edge


class Labelling(NamedTuple):
    """A chain's state. A word's id is that of the surface form that is its intended form."""

    forms: np.ndarray  # the text as it was said
    labels: np.ndarray  # the text as words; -1 while a token is lifted out
    seats: np.ndarray  # by place: the tables of the bigram that ends there, the form and the word
    bigrams: Restaurants
    unigrams: Prior
    variants: Restaurants  # each word's forms
    bases: np.ndarray  # by word
    candidates: Candidates
    passages: Restaurants  # the words of each stretch of the text, since words come in bursts


@kernel
def place_tokens(s: Labelling, places: np.ndarray, word: int) -> float:
    """Gives lifted tokens a word. Returns the log score that they add."""
    total, c = 0.0, s.candidates
    form, channel = -1, 0.0
    for place in places:
        s.labels[place], around = word, 1.0
        for end in range(place, place + 2):
            before, after = s.labels[end - 1], s.labels[end]
            if before >= 0 and after >= 0:
                base = 0.0 if s.bigrams.served[after] else s.bases[after]
                unigram = _unigram(s.bigrams, s.unigrams, after, base)
                s.seats[end, 0], chance = _seat(s.bigrams, before, after, unigram, 0.0)
                around *= chance
        if s.forms[place] != form:
            form = s.forms[place]
            channel = c.unlisted[form]
            for n in range(c.words.shape[1]):
                if c.words[form, n] == word:
                    channel = c.chances[form, n]
                    break
        repeats = _pull(s.variants, word, form)
        if repeats:  # an unlikely variant is less credible still if it is frequent
            total += _REPEAT_WEIGHT * np.log(channel) / (repeats + 1)
        usual = (s.variants.guests[word] + 1) / len(s.forms)
        s.seats[place, 2], chance = _seat(s.passages, place // _PASSAGE, word, usual, 0.0)
        around *= chance / usual
        s.seats[place, 1], chance = _seat(s.variants, word, form, channel, 0.0)
        total += np.log(around * chance)
    return total


@kernel
def _lift_tokens(s: Labelling, places: np.ndarray) -> None:
    for place in places:
        for end in range(place, place + 2):
            if s.labels[end - 1] >= 0 and s.labels[end] >= 0:
                _leave(s.bigrams, s.seats[end, 0])
        _leave(s.variants, s.seats[place, 1])
        _leave(s.passages, s.seats[place, 2])
        s.labels[place] = -1


@kernel
def relabel(
    s: Labelling, places: np.ndarray, spans: np.ndarray, heads: np.ndarray, noise: np.ndarray
) -> None:
    """Redraws the word of each block `places[start:end]`, whose tokens now share one.

    It may stay, or take a candidate of the form `heads[block]` that is in use or among its own
    forms. `noise` is Gumbel noise by block and candidate, and last for staying.
    """
    for block in range(len(spans)):
        tokens = places[spans[block, 0] : spans[block, 1]]
        current = chosen = s.labels[tokens[0]]
        best = 0.0
        _lift_tokens(s, tokens)
        for n in range(-1, s.candidates.words.shape[1]):
            word = current if n < 0 else s.candidates.words[heads[block], n]
            allowed = n < 0 or s.variants.guests[word] > 0
            for place in tokens:
                allowed |= s.forms[place] == word
            if allowed and (n < 0 or word != current):
                score = place_tokens(s, tokens, word) + noise[block, n]
                _lift_tokens(s, tokens)
                if n < 0 or score > best:
                    chosen, best = word, score
        place_tokens(s, tokens, chosen)
