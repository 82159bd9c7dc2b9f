"""Matching the recordings of two files, folders or patterns by name."""

from collections import Counter
from glob import glob
from os.path import commonpath
from pathlib import Path
from typing import Any

from wfst_phon.core.errors import Error, log
from wfst_phon.core.files import FilePath
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.labels import SUFFIXES, name_of, read_recordings, read_tier, suffix_of
from wfst_phon.formats.tiers import Tier

_SECOND_CHOICE = (".wrd", ".words", ".txt")  # words and sentences, which lie beside the phones


def label_files(source: FilePath) -> list[Path]:
    """A file itself, the label files below a folder, or the files that fit a pattern."""
    path = Path(source)
    if path.is_dir():
        files = [f for f in path.rglob("[!.]*") if suffix_of(f) in SUFFIXES and f.is_file()]
    elif "*" in str(source) and not path.exists():
        files = [*map(Path, glob(str(source), recursive=True))]  # noqa: PTH207
    else:
        return [path]
    if not files:
        raise Error(f"{source}: no label files; their names end in {' '.join(sorted(SUFFIXES))}")
    return sorted(files)


def paired_tiers(
    a: FilePath,
    b: FilePath,
    *,
    tiers: tuple[str | int | None, str | int | None] = (None, None),
    units: tuple[str | float | None, str | float | None] = (None, None),
) -> dict[str, tuple[Tier, Tier]]:
    """The two annotations of each recording, by name. `tiers` and `units` are as in `read_tier`.

    Each side is a file, a folder or a pattern such as `ae/*.par`. Two files with one recording each
    are paired whatever their names. A recording that one side lacks is left out, with a notice.
    """
    sources = a, b
    how: list[dict[str, Any]] = [{"tier": t, "unit": u} for t, u in zip(tiers, units, strict=True)]
    sides = [_recordings(source, given) for source, given in zip(sources, how, strict=True)]
    alone = [
        len(s) == 1 and label_files(p) == [Path(p)] for s, p in zip(sides, sources, strict=True)
    ]
    if all(alone):
        sides[1] = dict(zip(sides[0], sides[1].values(), strict=True))
    names = [name for name in sides[0] if name in sides[1]]
    if not names:
        first = " and ".join(repr(next(iter(side), "")) for side in sides)
        raise Error(f"{a} and {b} have no recording's name in common; their first are {first}")
    for side, other in () if any(alone) else ((0, 1), (1, 0)):
        for name, found in sides[side].items():
            if name not in sides[other]:
                what = f"{found.source}: {name}" if isinstance(found, Tier) else found[0]
                log.warning(f"{what} has no partner in {sources[other]}, so is left out")
    return {
        name: (_opened(sides[0][name], how[0]), _opened(sides[1][name], how[1])) for name in names
    }


def _recordings(source: FilePath, how: dict[str, Any]) -> dict[str, Tier | list[Path]]:
    """Each recording's tier, or the files that are named for it."""
    files = label_files(source)
    groups: dict[Path, list[Path]] = {}
    for file in files:
        if suffix_of(file) != ".ctm":
            groups.setdefault(file.absolute().with_name(name_of(file)), []).append(file)
    # Where a name recurs in several folders, as for each speaker, the folder becomes part of it.
    uses = Counter(stem.name for stem in groups)
    root = commonpath([stem.parent for stem in groups] or [Path()])
    found: dict[str, Tier | list[Path]] = {
        nfc(stem.name if uses[stem.name] == 1 else stem.relative_to(root).as_posix()): group
        for stem, group in groups.items()
    }
    for file in (file for file in files if suffix_of(file) == ".ctm"):
        for name, tier in read_recordings(file, **how).items():
            if found.setdefault(nfc(name), tier) is not tier:
                raise Error(f"{file}: {source} has {name} twice; choose files with a pattern")
    return found


def _opened(found: Tier | list[Path], how: dict[str, Any]) -> Tier:
    if isinstance(found, Tier):
        return found
    files = [file for file in found if suffix_of(file) not in _SECOND_CHOICE] or found
    if len(files) > 1:
        pattern = files[0].with_name(f"*{files[0].suffix}")
        listed = " and ".join(file.name for file in files)
        raise Error(f"{listed} are one recording; choose with a quoted pattern such as '{pattern}'")
    return read_tier("-" if files[0] == Path("-") else files[0], **how)
