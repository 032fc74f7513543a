"""What a study's images are: their format, their meshes, and whether they share a space."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rsa_core.base import InputError, listing
from rsa_core.io.image_kinds import EXTENSIONS, hemisphere_of, kind_of, space_of
from rsa_core.io.images import Scan
from rsa_core.io.mesh_files import FSAVERAGE5
from rsaflow.config.data import Data
from rsaflow.config.sections import Surfaces
from rsaflow.study import bids
from rsaflow.study.study import Study

OWN_SPACES = set("native T1w T2w anat func boldref individual scanner orig fsnative".split())  # noqa: SIM905


def for_subject(paths: Iterable[Path | str], subject: str) -> list[Path]:
    return [Path(str(path).replace("{subject}", subject)) for path in paths]


class Anatomy:
    def __init__(self, study: Study, data: Data) -> None:
        self.study, self.data = study, data
        self.first = {run.subject: run.bold for run in reversed(study.runs)}
        for (subject, _), rows in study.patterns.items():
            self.first[subject] = list(rows[0].paths)
        example = self.first[study.subjects[0]]
        self.kind, self.hemispheres = kind_of(example[0]), [""]
        if self.kind == "gifti":
            files = self.first.values()
            sides = {tuple(hemisphere_of(path.name) for path in paths) for paths in files}
            if len(sides) > 1:
                raise InputError("Some subjects lack a hemisphere. Add it, or exclude them.")
            self.hemispheres = ["" if side == "cortex" else f"_hemi-{side}" for side in sides.pop()]

    @property
    def extension(self) -> str:
        """Of maps in the format of the data."""
        return EXTENSIONS[self.kind]

    def like(self, subject: str) -> Path | None:
        """The CIFTI file whose rows a subject's maps take."""
        return self.first[subject][0] if self.kind == "cifti" else None

    def surfaces(self, subject: str) -> Surfaces:
        if self.kind == "nifti":
            return []
        found = for_subject(self.data.surfaces, subject)
        if not found and self.study.runs:
            run = next(run for run in self.study.runs if run.subject == subject)
            found = bids.find_surfaces(bids.find_derivatives(self.data), run)
        if not found and space_of(self.first[subject][0]) == FSAVERAGE5:
            found = [Path(FSAVERAGE5)]
        if lacking := [path for path in found if not (path.is_file() or path == Path(FSAVERAGE5))]:
            raise InputError(f"{lacking[0]} does not exist. Check data.surfaces.")
        if not found:
            cause = f"A searchlight on {self.first[subject][0]} needs its mesh."
            raise InputError(f"{cause} Give the midthickness surfaces with data.surfaces.")
        return ["fsaverage5" if path == Path(FSAVERAGE5) else path for path in found]

    def surfaces_if_any(self, subject: str) -> Surfaces | None:
        """For pictures, which may go without."""
        with suppress(InputError):
            return self.surfaces(subject)
        return None

    @property
    def template(self) -> str | Path | None:
        """What maps are drawn on: MNI's brain, or else the first subject's own in their space."""
        bold = self.first[self.study.subjects[0]][0]
        if (space_of(bold) or "").startswith("MNI152") or self.kind == "cifti":
            return "mni"
        if self.kind != "nifti" or not self.study.runs:
            return None
        run = next(run for run in self.study.runs if run.bold[0] == bold)
        return bids.find_anatomy(bids.find_derivatives(self.data), run)

    def why_no_group(self) -> str | None:
        """The reason why the subjects' maps cannot be tested together, if there is one."""
        if len(self.first) == 1:
            return None
        if shared := self.data.shared_space:
            return None
        cause = self._own_spaces() if shared is None else "data.shared_space is false"
        return cause and (
            f"There is no group map, because {cause}: a place in one subject's map is not the same "
            "place in another's. Set searchlight.group_space, or use data in a template space; if "
            "they are in one, set data.shared_space to true."
        )

    def _own_spaces(self) -> str | None:
        registered = all("reg_standard" in paths[0].parts for paths in self.first.values())
        unnamed = "native" if self.study.runs or (self.data.feat and not registered) else None
        spaces = {space_of(paths[0]) or unnamed for paths in self.first.values()}
        if spaces & OWN_SPACES or len(spaces) > 1:
            return f"the subjects are in spaces of their own ({listing(sorted(map(str, spaces)))})"
        if spaces == {None}:
            wholes = (Scan(paths).whole for paths in self.first.values())
            first = next(wholes)
            if not all(first.same_lattice(other) for other in wholes):
                return "the subjects' images name no space and lie on different grids"
        return None
