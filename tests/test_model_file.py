import pickle
import zipfile

import numpy as np
import pynini
import pytest
from oracles import VARIANTS, random_pairs, trained

import wfst_phon as wp
from wfst_phon.core import model_file


@pytest.mark.parametrize("variant", VARIANTS)
def test_saving_and_pickling_keep_the_model_whole(variant, tmp_path):
    model, pairs = trained(variant), random_pairs(0, 20)
    model.save(tmp_path / "m")
    for copy in (wp.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert list(copy.align_many(pairs)) == list(model.align_many(pairs))
        assert copy.info() == model.info()


def test_a_newer_format_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 99)
        trained("joint").save(tmp_path / "m")
    with pytest.raises(wp.Error, match="format 99 is newer"):
        wp.load(tmp_path / "m")


def test_pickles_are_never_loaded(tmp_path):
    trained("joint").save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m", "a") as archive, archive.open("x.npy", "w") as member:
        np.save(member, np.array([print], object))
    with pytest.raises(wp.Error, match="damaged"):
        wp.load(tmp_path / "m")


def test_truncated_files_are_refused(tmp_path):
    trained("joint").save(tmp_path / "m")
    whole = (tmp_path / "m").read_bytes()
    for size in range(0, len(whole), 211):
        (tmp_path / "m").write_bytes(whole[:size])
        with pytest.raises(wp.Error):
            wp.load(tmp_path / "m")


def test_a_shortened_array_does_not_escape_its_checksum(write):
    model_file.write_model(path := write("m", ""), "edit", {}, {"x": np.arange(9000)})
    write("m", path.read_bytes().replace(b"(9000,)", b"(1000,)"))
    with pytest.raises(wp.Error, match="damaged"):
        model_file.read_model(path)


def test_costs_between_numbered_symbols_are_not_taken_for_a_machine(cli, write):
    assert cli("distance", "-m", write("costs", "1\t2\t0.25\n"), text="1\t2\n").out == "0.25\n"
    cli("distance", "-m", write("m.txt", "0 1 a b\n1\n")).refused("kind is machine")


def test_text_is_read_as_the_kind_that_is_asked_for(write):
    assert wp.load(write("words", "ab\n"), "lexicon", split="chars")[0].symbols == ("a", "b")
    with pytest.raises(wp.Error, match="only OpenFst files take"):
        wp.load(write("costs", "a b 1\n"), key="A")


def test_a_piped_model_and_a_workbook_are_named(cli, write):
    trained("joint").save(path := write("m", ""))
    cli("distance", "-m", "-", text=path.read_bytes()).refused("a pipe cannot hold")
    for command in ("align", "find --lexicon"):
        cli(*command.split(), write("a.xlsx", path.read_bytes())).refused("workbook", "CSV UTF-8")


def test_a_weight_past_single_precision_is_refused(cli):
    pynini.accep("a", weight=pynini.Weight("log64", -1e300), arc_type="log64").write("m.fst")
    cli("info", "m.fst").refused("m.fst", "too large")
