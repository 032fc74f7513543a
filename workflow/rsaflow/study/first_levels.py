"""The patterns of first-level models that SPM or FSL fitted."""

import re
from collections.abc import Callable, Iterator
from glob import escape, glob
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, as_labels, counted, listing, natural
from rsa_core.io.files import reading
from rsa_core.io.matlab_files import read_mat
from rsaflow.study.problems import Problems
from rsaflow.study.sheets import ONLY_REGION, PatternRow

BASIS_SETS = ("4", "5", "6", "7")  # FEAT's codes for gamma, sine, FIR and custom functions

# From a model's path and a list for notes, the run, condition and image of each pattern.
Reader = Callable[[Path, list[str]], Iterator[tuple[str, str, Path]]]


def read_first_levels(
    pattern: Path, read: Reader, problems: Problems, notes: list[str]
) -> dict[tuple[str, str], list[PatternRow]]:
    """Each subject's patterns, from the models that a path with wildcards names."""
    models, rows = _expand(pattern), dict[tuple[str, str], list[PatternRow]]()
    _check_once(list(models))
    for subject in dict.fromkeys(fields.get("subject", "01") for fields in models.values()):
        of_subject = {path: f for path, f in models.items() if f.get("subject", "01") == subject}
        with problems.noted():
            if read is read_feat:
                _check_aligned(list(of_subject))
            for i, (path, fields) in enumerate(of_subject.items(), 1):
                outer = fields.get("run", str(i) if len(of_subject) > 1 else "")
                found = list(read(path, notes))
                several = len({run for run, *_ in found}) > 1
                for run, condition, image in found:
                    run = f"{outer}.{run}" if outer and several else outer or run
                    row = PatternRow(fields.get("session", ""), run, condition, (image,), None)
                    rows.setdefault((subject, ONLY_REGION), []).append(row)
    return rows


def read_spm(path: Path, notes: list[str]) -> Iterator[tuple[str, str, Path]]:
    """Each condition's canonical regressor. Modulators and derivatives give no pattern."""
    from rsa_core.glm.design import decompose

    path = path / "SPM.mat" if path.is_dir() else path
    content = read_mat(path, ["SPM"], skip=["xY", "xVi", "xVol", "xM", "xCon", "private"])
    with reading(path, "an estimated SPM model of fMRI", KeyError, AttributeError, IndexError):
        model = content["SPM"]
        if not hasattr(model, "Sess"):
            raise InputError(
                f"{path} is a model without sessions, such as a group's. Give each subject's "
                "first-level SPM.mat."
            )
        if not hasattr(model, "Vbeta"):
            raise InputError(f"{path} has no betas yet. Estimate the model in SPM.")
        if not str(model.xBF.name).startswith("hrf"):
            raise InputError(
                f'{path} uses the basis "{model.xBF.name}", which gives no one beta for a '
                "condition. Use the canonical HRF, or list contrast images in a patterns sheet."
            )
        for run, session in enumerate(_each(model.Sess), 1):
            columns, rows = _each(session.col).astype(int) - 1, _each(session.row).astype(int) - 1
            design = np.column_stack([model.xX.X[np.ix_(rows, columns)], np.ones(len(rows))])
            estimable, lost = decompose(design)[2], []
            for effect in _each(session.Fc)[: len(_each(session.U))]:
                first, (name,) = int(_each(effect.i)[0]) - 1, as_labels([effect.name])
                if estimable[first]:
                    beta = _each(model.Vbeta)[columns[first]].fname
                    yield str(run), name, path.with_name(re.split(r"[\\/]", beta)[-1])
                else:
                    lost.append(name)
            if lost:
                notes.append(f"{path}: Left out {listing(lost, 50)}, inestimable in run {run}.")


def read_feat(folder: Path, notes: list[str]) -> Iterator[tuple[str, str, Path]]:
    """Each named contrast of one regressor against baseline."""
    path = folder / "design.con"
    with reading(path, "FEAT's contrasts", IndexError):
        head, _, matrix = path.read_text("utf-8").partition("/Matrix")
        weights = np.loadtxt(matrix.splitlines(), ndmin=2)
        heights = np.array("".join(re.findall(r"/PPheights(.*)", head)).split(), float)
        found, others, kinds = [], [], _regressors(folder / "design.fsf")
        for number, name in re.findall(r"/ContrastName(\d+)(.*)", head):
            contrast, name = weights[int(number) - 1], as_labels([name])[0].strip('"')
            single = np.count_nonzero(contrast) == contrast.max() == 1
            kind = kinds.get(int(contrast.argmax()), "response") if single else "several"
            if kind == "basis":
                raise InputError(
                    f'{path}: "{name}" is one of several basis functions, which give no one '
                    "pattern for a condition. Use one HRF, or list the right copes in a sheet."
                )
            if name and kind == "response" and (not len(heights) or heights[int(number) - 1] > 0):
                found.append((name, f"cope{number}"))
            else:
                others.append(name or f"cope{number}")
    if not found:
        raise InputError(f"{path} has no named contrast of a single regressor. Add one for each.")
    if others:
        contrasts = f"{counted(len(others), 'contrast')} not of one regressor with events"
        notes.append(f"{folder}: Left out {contrasts}: {listing(others, 50)}.")
    for name, stem in found:
        plain = _statistics(folder) / f"{stem}.nii"
        yield "1", name, plain if plain.exists() else plain.with_suffix(".nii.gz")


def _regressors(path: Path) -> dict[int, str]:
    """What each column of FEAT's design is: a "response", a "derivative" or a "basis" function."""
    with reading(path, "FEAT's design"):
        text = path.read_text("utf-8") if path.is_file() else ""
    design = dict(re.findall(r"(?m)^set fmri\((\w+)\) +(\d+)\s*$", text))
    kinds = []
    for ev in range(1, int(design.get("evs_orig", 0)) + 1):
        n = int(design.get(f"basisfnum{ev}", 1)) if design.get(f"convolve{ev}") in BASIS_SETS else 1
        kinds += ["basis"] * n if n > 1 else ["response"]
        if design.get(f"deriv_yn{ev}") == "1" and n == 1:
            kinds.append("derivative")
    return dict(enumerate(kinds))


def _check_once(folders: list[Path]) -> None:
    """FEAT writes a repeated analysis to run1+.feat, then run1++.feat."""
    first: dict[str, Path] = {}
    for folder in folders:
        earlier = first.setdefault(re.sub(r"\++(?=\.feat$)", "", str(folder)), folder)
        if earlier != folder:
            raise InputError(
                f"{folder} and {earlier} are two analyses of one run, so they share their noise. "
                "Move the one that you do not mean out of that folder."
            )


def _statistics(folder: Path) -> Path:
    registered = folder / "reg_standard" / "stats"
    return registered if registered.is_dir() else folder / "stats"


def _check_aligned(folders: list[Path]) -> None:
    """FEAT leaves each run where the head then was, though under one affine."""
    places = set()
    for folder in folders:
        path = folder / "reg" / "example_func2standard.mat"
        if _statistics(folder).parent == folder and path.is_file():
            with reading(path, "a FLIRT matrix"):
                places.add(tuple(np.loadtxt(path).round(3).flat))
    if len(places) > 1:
        cause = f"The runs {listing(folders, 3)} are not aligned with each other."
        raise InputError(f"{cause} Run featregapply on each, which writes reg_standard/stats.")


def _each(value: Any) -> Any:
    return np.atleast_1d(value)


def _expand(pattern: Path) -> dict[Path, dict[str, str]]:
    """The paths that match, each with its {subject}, {session} and {run}."""
    pieces, wild, exact = re.split(r"(\{(?:subject|session|run)\}|\*)", str(pattern)), "", ""
    for i, piece in enumerate(pieces):
        wild += "*" if i % 2 else escape(piece)
        if not i % 2 or piece == "*":
            exact += "[^/]*" if i % 2 else re.escape(piece)
        else:
            name = piece[1:-1]
            exact += f"(?P={name})" if piece in pieces[:i] else f"(?P<{name}>[^/]+?)"
    matches = filter(None, (re.fullmatch(exact, path) for path in sorted(glob(wild), key=natural)))  # noqa: PTH207
    found = {Path(match[0]): match.groupdict() for match in matches}
    if not found:
        raise InputError(f"Nothing matches {pattern}. Check the path.")
    if len(found) > 1 and "{subject}" not in pieces and len({p.parent for p in found}) > 1:
        raise InputError(f"{pattern} matches several folders. Mark the label with {{subject}}.")
    return found
