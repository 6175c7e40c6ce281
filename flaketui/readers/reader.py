"""The interface that every format implements.

To add a format, write one module in `formats/` with the members of `Reader`, and add its name
to `FORMATS` in `registry.py`. `formats/flakelens.py` is a short example.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.readers.source import Source


class TrialBatch(NamedTuple):
    """Some trials of one run, in the order in which they ran.

    A run is made by `Source.new_run`. It may come in many batches, so that a long file is never
    held whole, and a run without trials is one empty batch. The reader may go on filling in the
    run's facts, such as `incomplete`, until it ends.
    """

    run: Run
    trials: Sequence[Trial]


@runtime_checkable
class Reader(Protocol):
    """A module that turns the files of one format into runs and trials.

    It sees one file at a time and keeps nothing. Its caller finds the files, opens zips, drops
    copies, applies labels and stores the trials.
    """

    @property
    def NAME(self) -> str:
        """What users call the format, for the list of those that flaketui reads."""

    @property
    def JSON_KEYS(self) -> tuple[str, ...]:
        """Keys that are typical of the format. It is empty if the format is not JSON.

        A file that has one near its start and does not parse is reported as a damaged report.
        """

    def recognises(self, source: Source) -> bool:
        """Say whether the file is in this format, judging by its content.

        Any file that is found may be offered, so look at little: `source.opening`,
        `json_text.peek`, `xml_text.root_tag`, or for a zip `source.archive`.
        """

    def read(self, source: Source) -> Iterator[TrialBatch]:
        """Yield the trials of a file that was recognised.

        Raise `source.error(...)` for damage: whatever was already yielded is then discarded.
        Add warnings for the user to `source.notes`.
        """
