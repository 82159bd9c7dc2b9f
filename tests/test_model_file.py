import multiprocessing
import pickle
import random
import zipfile
from operator import methodcaller

import numpy as np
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


def test_awkward_symbols_stay_ordinary(tmp_path):
    symbols = ["t_h", "_", "#", "}", "||", "<eps>", "<unk>", "[noise]", "\\", '"', "two words"]
    wp.EditModel.train([(symbols, symbols)]).save(tmp_path / "m")
    model = wp.load(tmp_path / "m")
    assert set(model.inputs) == set(symbols)
    for engine in ("native", "openfst"):
        assert model.align(symbols, symbols, engine=engine).links == tuple((s, s) for s in symbols)
    assert all(model.to_fst().input_symbols().find(symbol) > 1 for symbol in symbols)


def test_models_reach_spawned_workers():
    models, ask = [trained("joint"), trained("history")], methodcaller("align", "a b c", "b d")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(ask, models) == list(map(ask, models))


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


def test_tampered_arrays_never_reach_a_kernel(tmp_path):
    rng, refused = random.Random(0), 0
    trained("mixture with history").save(tmp_path / "m")
    manifest, arrays = model_file.read_model(tmp_path / "m")
    for _ in range(150):
        name = rng.choice([name for name in arrays if arrays[name].size])
        array = arrays[name].copy()
        array.flat[rng.randrange(array.size)] = rng.choice([-5, 0, 1, 7, 2**31, 2**62])
        model_file.write_model(tmp_path / "bad", "edit", manifest, arrays | {name: array})
        try:
            assert np.isfinite(wp.load(tmp_path / "bad").distance("a b c a", "a d z"))
        except wp.Error:
            refused += 1
    assert refused > 30
