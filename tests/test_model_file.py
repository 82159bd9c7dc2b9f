import pickle
import zipfile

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
