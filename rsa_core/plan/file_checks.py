"""Checks of a study's images and arrays, by their headers, against its tables."""

from collections.abc import Iterable
from pathlib import Path

from rsa_core.errors import InputError, located
from rsa_core.glm.design import check_timing, frame_times
from rsa_core.io.bids import Run
from rsa_core.io.confounds import DISPLACEMENT, check_confounds
from rsa_core.io.headers import Header, Headers
from rsa_core.io.image_kinds import kind_of
from rsa_core.io.images import Scan, check_lattice
from rsa_core.io.pattern_files import open_patterns
from rsa_core.io.region_files import read_regions
from rsa_core.io.sheets import PatternRow, checked_indices
from rsa_core.plan.study import Study
from rsa_core.problems import Problems
from rsa_core.settings import Glm, Roi


class FileChecks:
    def __init__(self, study: Study, problems: Problems) -> None:
        self.study, self.problems, self.header = study, problems, Headers().of
        self._first: dict[str, Header] = {}  # of each subject
        self._regions: set[str] = set()

    def run(self, run: Run, glm: Glm) -> None:
        noted, n_volumes = self.problems.noted, None
        with noted():
            n_volumes = [self._image(run.subject, path) for path in run.bold][0]  # noqa: RUF015
        self.whole(filter(None, [run.mask]))
        with noted():
            wanted = glm.confounds + [DISPLACEMENT] * bool(glm.censor_fd_mm)
            if run.confounds:
                check_confounds(run.confounds, wanted, n_volumes)
            elif wanted:
                raise InputError(
                    f"There is no *_desc-confounds_timeseries.tsv beside {run.bold[0]}. Add it, or "
                    "set glm.confounds to []."
                )
        if n_volumes is not None and run.name in self.study.events:
            with noted():
                with located(run.bold[0]):
                    if n_volumes == 1:
                        raise InputError("It has one volume. Give the run's whole series.")
                    times = frame_times(n_volumes, run.t_r, run.volume_times)
                with located(run.events):
                    check_timing(self.study.events[run.name], run.start_time + times)

    def patterns(self, subject: str, rows: list[PatternRow]) -> None:
        indices: dict[Path, list[int | None]] = {}
        for row in rows:
            for path in row.paths:
                indices.setdefault(path, []).append(row.index)
        for path, own in indices.items():
            with self.problems.noted():
                array = kind_of(path) == "array"
                if length := len(open_patterns(path)) if array else self._image(subject, path):
                    checked_indices(path, own, length, "pattern")

    def region(self, name: str, roi: Roi, subject: str) -> None:
        """Each subject's files must be whole. The first's are also laid over the data."""
        self.whole(roi.mask or roi.atlas or ())
        with self.problems.noted():
            first = self._first.get(subject)
            if name not in self._regions and first and first.grid:
                self._regions.add(name)
                run = next((run for run in self.study.runs if run.subject == subject), None)
                mask = Scan(run.mask).mask() if run and run.mask else first.whole()
                read_regions(name, roi, mask)

    def whole(self, images: Iterable[Path]) -> None:
        for path in images:
            with self.problems.noted():
                self.header(path)

    def _image(self, subject: str, path: Path) -> int | None:
        header = self.header(path)
        first = self._first.setdefault(subject, header)
        if header is not first and header.grid and first.grid:
            check_lattice(header.grid, first.grid, path)
        return header.n_volumes
