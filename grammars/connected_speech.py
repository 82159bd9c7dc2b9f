"""Three rules of connected English, over stressless ARPAbet."""

import pynini

VOWELS = ["AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW"]
CONSONANTS = [
    "B",
    "CH",
    "D",
    "DH",
    "DX",
    "F",
    "G",
    "HH",
    "JH",
    "K",
    "L",
    "M",
    "N",
    "NG",
    "P",
    "R",
    "S",
    "SH",
    "T",
    "TH",
    "V",
    "W",
    "Y",
    "Z",
    "ZH",
]


def grammar() -> pynini.Fst:
    phones = pynini.SymbolTable()
    for name in ("<eps>", *VOWELS, *CONSONANTS):
        phones.add_symbol(name)

    with pynini.default_token_type(phones):
        vowel, anything = pynini.union(*VOWELS), pynini.union(*VOWELS, *CONSONANTS).closure()
        # "did you", "what you"
        fusion = pynini.cdrewrite(
            pynini.string_map([("D Y", "JH"), ("T Y", "CH")]), "", "UW", anything
        )
        # "ten bags"
        labial = pynini.cdrewrite(pynini.cross("N", "M"), "", pynini.union("P", "B", "M"), anything)
        # "get it"
        flap = pynini.cdrewrite(pynini.cross(pynini.union("T", "D"), "DX"), vowel, vowel, anything)
    rules = (fusion @ labial @ flap).optimize()
    return rules.set_input_symbols(phones).set_output_symbols(phones)
