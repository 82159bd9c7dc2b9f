"""ARPAbet to IPA. Stress digits are dropped, but tell AH and ER from their reduced forms."""

from importlib.resources import files

import pynini


def grammar() -> pynini.Fst:
    rows = (files("wfst_phon") / "resources/arpabet.tsv").read_text("utf-8").splitlines()[1:]
    table = dict(row.split("\t") for row in rows)
    stressed = {
        name + digit: table[name]
        for name in table
        if name[0] in "AEIOU" and name.isalpha()
        for digit in "012"
    }
    table = stressed | table | {".": "."}  # a syllable boundary comes through
    table |= {name.lower(): ipa for name, ipa in table.items()}

    fst, arpabet, ipa = pynini.accep(""), pynini.SymbolTable(), pynini.SymbolTable()
    for symbols in (arpabet, ipa):
        symbols.add_symbol("<eps>")
    for name, sound in table.items():
        fst.add_arc(0, pynini.Arc(arpabet.add_symbol(name), ipa.add_symbol(sound), 0, 0))
    return fst.set_input_symbols(arpabet).set_output_symbols(ipa)
