"""Punctuation and then case, in one call."""

from dataclasses import dataclass
from typing import Self

from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import Jobs
from wfst_phon.restore.model import Settings, restored, restored_many
from wfst_phon.restore.punctuation import Punctuator
from wfst_phon.restore.tokens import Lines
from wfst_phon.restore.truecase import Truecaser


@dataclass(frozen=True)
class Restorer:
    """Does what the command `restore` does, with these two models."""

    punctuator: Punctuator
    truecaser: Truecaser

    def __post_init__(self) -> None:
        if not (isinstance(self.punctuator, Punctuator) and isinstance(self.truecaser, Truecaser)):
            raise Error("a Restorer takes a Punctuator and then a Truecaser")

    @classmethod
    def english(cls) -> Self:
        """With the packaged models, for everyday sentences and formal speeches."""
        return cls(Punctuator.english(), Truecaser.english())

    def restore(
        self,
        text: str,
        *,
        sentences: bool = False,
        bias: float = 0,
        ignore_case: bool = False,
        tokenized: bool = False,
        posterior: bool | None = None,
        engine: str = "native",
    ) -> str:
        """Each line of `text` with marks and capitals.

        The options are those of `Punctuator.punctuate` and `Truecaser.truecase`.
        """
        settings = Settings(sentences, bias, ignore_case, tokenized, posterior, engine)
        return restored([self.punctuator, self.truecaser], text, settings)

    def restore_many(
        self,
        lines: Lines,
        *,
        sentences: bool = False,
        bias: float = 0,
        ignore_case: bool = False,
        tokenized: bool = False,
        posterior: bool | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[str]:
        """`restore` for each line, by default on all cores."""
        settings = Settings(sentences, bias, ignore_case, tokenized, posterior, engine)
        return restored_many([self.punctuator, self.truecaser], lines, settings, jobs)
