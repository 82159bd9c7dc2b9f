"""Accuracy on real corpora, where they are at hand."""

import pytest

import wfst_phon as wp


@pytest.mark.parametrize(
    ("name", "floor"), {"nettalk": 0.86, "bdpa_bulgarian": 0.83, "bdpa_mixed": 0.83}.items()
)
def test_alignments_equal_gold(corpora, name, floor):
    train, test, gold = (
        wp.read_pairs(next(corpora.glob(f"align/{name}.{part}.tsv*")))
        for part in ("train", "test", "test.gold")
    )
    found = wp.EditModel.train(wp.Pairs.concatenate([train, test])).align_many(test)
    assert wp.score_alignments(gold, [alignment.padded() for alignment in found]).exact >= floor


@pytest.mark.parametrize("language", ["de", "fr", "hi", "ko"])
def test_no_symbol_is_lost(corpora, language):
    pairs = wp.read_pairs(corpora / f"align/wikipron_{language}.dev.tsv")
    for (links, _), v, w in zip(
        wp.EditModel.train(pairs).align_many(pairs), pairs.v, pairs.w, strict=True
    ):
        assert ([a for a, _ in links if a], [b for _, b in links if b]) == (v, w)
