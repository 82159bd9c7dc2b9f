import random
from dataclasses import replace

import pynini
import pytest
from oracles import trained

import wfst_phon as wp


@pytest.mark.parametrize("arc_type", ["standard", "log", "log64"])
@pytest.mark.parametrize("states", [0, 1, 9])
def test_round_trip(arc_type, states):
    rng, fst = random.Random(states), pynini.Fst(arc_type)
    fst.add_states(states)
    arcs = [[rng.randrange(states) for _ in range(4)] for _ in range(3 * states)]
    for source, reads, writes, target in arcs:
        fst.add_arc(
            source, pynini.Arc(reads, writes, pynini.Weight(fst.weight_type(), 0.5), target)
        )
    if states:
        fst.set_start(states - 1).set_final(0)
    arrays = wp.FstArrays.from_fst(fst)
    arcs.sort(key=lambda arc: arc[0])
    assert arrays.arcs.tolist() == [(a, b, 0.5, target) for _, a, b, target in arcs]
    assert pynini.equal(arrays.to_fst(), fst)
    assert states == 0 or arrays.to_fst().verify()


def test_an_exported_model_composes_in_plain_pynini():
    model = trained("history")
    fst = model.to_fst()
    v = pynini.accep("a b c", token_type=fst.input_symbols())
    w = pynini.accep("a b d d", token_type=fst.output_symbols())
    best = pynini.shortestpath(v @ fst @ w).paths().weight()
    assert float(best) == pytest.approx(model.distance("a b c", "a b d d"), abs=1e-4)


def test_a_real_symbol_at_label_zero_is_named(caplog):
    table = pynini.SymbolTable()
    table.add_symbol("!", 0)
    wp.FstArrays.from_fst(pynini.Fst().set_input_symbols(table))
    assert "'!'" in caplog.text


def test_arrays_out_of_range_are_refused():
    arrays = wp.FstArrays.from_fst(pynini.accep("ab"))
    with pytest.raises(wp.Error, match="out of range"):
        replace(arrays, start=7).to_fst()
