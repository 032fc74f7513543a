"""Files as MATLAB, GLMsingle, Excel and FreeSurfer write them."""

import re
import subprocess
import sys
from contextlib import chdir
from itertools import count

import h5py
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.io import savemat

import rsa_core as rsa
from rsaflow import cli
from rsaflow.study.first_levels import read_spm
from tests.workflow.running import build_here, run_here, table
from tests.workflow.studies import MODEL, SHEET, betas, score, write_arrays, write_sheet

K, SQUARE = MODEL.conditions, MODEL.square()[0]


def save_7_3(path, variables):
    """A dict is a struct, a tuple a cell array, and a list of dicts an array of structs."""
    numbers = count()

    def refer(file, values):
        made = [put(file, f"#refs#/{next(numbers)}", value).ref for value in values]
        return np.array([made], h5py.ref_dtype).T

    def put(file, name, value):
        kind = {dict: "struct", list: "struct", tuple: "cell", str: "char"}.get(type(value))
        if isinstance(value, dict):
            for field in value:
                put(file, f"{name}/{field}", value[field])
        elif isinstance(value, list):
            for field in value[0]:
                file[f"{name}/{field}"] = refer(file, [item[field] for item in value])
        elif isinstance(value, tuple):
            file[name] = refer(file, value)
        else:
            codes = np.uint16(list(map(ord, value))) if kind else np.float64(value)
            file[name] = np.atleast_2d(codes).T
        file[name].attrs["MATLAB_class"] = np.bytes_(kind or "double")
        return file[name]

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def test_matlab_7_3_gives_squares_stacks_structs_and_labels(tmp_path):
    path, stack = tmp_path / "new.mat", [MODEL.values[0], MODEL.values[0] ** 2]
    save_7_3(path, {"rdms": np.dstack([SQUARE, SQUARE**2])})
    assert_allclose(rsa.read_rdms(path, K).values, stack)
    save_7_3(path, {"RDMs": [{"RDM": SQUARE, "name": "V1"}, {"RDM": SQUARE**2, "name": "IT"}]})
    assert rsa.read_rdms(path, K).names == ["V1", "IT"]
    assert_allclose(rsa.read_rdms(path, K).values, stack)
    save_7_3(path, {"rdm": SQUARE[::-1, ::-1], "labels": tuple(K[::-1])})
    assert_allclose(rsa.read_rdms(path).reindex(K).values, MODEL.values)


def test_an_spm_model_of_format_7_3_gives_its_betas(rng, tmp_path):
    effects = [{"i": [1], "name": "face"}, {"i": [2], "name": "house"}]
    both = {"Fc": effects, "U": [{"ons": 1}, {"ons": 2}]}
    sessions = [
        both | {"row": np.arange(1, 11) + 10 * i, "col": np.arange(1, 3) + 2 * i} for i in (0, 1)
    ]
    for effect in effects:
        effect["i"] = effect["i"][0]
    model = {"xBF": {"name": "hrf"}, "Sess": sessions, "xX": {"X": rng.normal(size=(20, 4))}}
    model["Vbeta"] = [{"fname": f"beta_{i}.nii"} for i in range(1, 5)]
    save_7_3(tmp_path / "SPM.mat", {"SPM": model})
    found = [(run, name, image.stem) for run, name, image in read_spm(tmp_path, [])]
    assert found[1:3] == [("1", "house", "beta_2"), ("2", "face", "beta_3")] and len(found) == 4


def save_hdf5(path, variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


@pytest.mark.parametrize("save", [savemat, save_7_3, save_hdf5])
def test_patterns_in_matlab_and_glmsingle_files(tmp_path, save):
    x, suffix = betas(1), ".hdf5" if save is save_hdf5 else ".mat"
    contents = [{"data": x, "onsets": np.arange(24.0)}, {"betasmd": x.T, "R2": np.ones((8, 8))}]
    contents += [{"modelmd": x.T.reshape(4, 4, 4, 24), "R2": np.ones((4, 4, 4))}]
    contents += [{"modelmd": x.T.reshape(64, 1, 1, 24)}]
    for i, content in enumerate(contents):
        save(tmp_path / f"{i}{suffix}", content)
    run_here(write_sheet(tmp_path, *(f"{i}{suffix}" for i in range(4))), SHEET)
    assert_allclose(table(tmp_path, "subjects")["score"], score(x), rtol=1e-5)

    save(tmp_path / f"two{suffix}", {"V1": x, "IT": betas(2)})
    with pytest.raises(rsa.InputError, match=r'two.*several parts.*"key"'):
        build_here(write_sheet(tmp_path, f"two{suffix}"), SHEET)
    sheet = pd.read_csv(tmp_path / "patterns.tsv", sep="\t")
    regions = pd.concat([sheet.assign(roi=name, key=name) for name in ("IT", "V1")])
    regions.to_csv(tmp_path / "patterns.tsv", sep="\t", index=False)
    run_here(tmp_path, SHEET)
    assert_allclose(table(tmp_path, "subjects")["score"], [score(betas(2)), score(x)], rtol=1e-5)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize("first", ["café", "€", "45°", "coding: cp1252 é"])
def test_accents_survive_each_of_excels_encodings(tmp_path, encoding, first):
    labels = [first, *K[1:]]
    square = pd.DataFrame(SQUARE, labels, labels)
    square.to_csv(tmp_path / "rdm.txt", sep="\t", encoding=encoding, lineterminator="\r\n")
    assert rsa.read_rdms(tmp_path / "rdm.txt").conditions == labels
    np.save(tmp_path / "bare.npy", SQUARE)
    (tmp_path / "order.txt").write_text("\n".join(labels), encoding)
    assert rsa.read_rdms(tmp_path / "bare.npy", tmp_path / "order.txt").conditions == labels


def test_freesurfers_colour_table_names_the_parcels_that_are_there(tmp_path):
    x, parcels = betas(1), np.repeat([0, 17, 53, 1000], 16)
    nib.Nifti1Image(x.T.reshape(4, 4, 4, 24), np.eye(4)).to_filename(tmp_path / "betas.nii")
    nib.Nifti1Image(np.int16(parcels).reshape(4, 4, 4), np.eye(4)).to_filename(tmp_path / "a.nii")
    (tmp_path / "LUT.txt").write_text(
        "#$Id: colours, v 1 $\n\n#No. Label Name:   R   G   B   A\n0   Unknown  0 0 0 0\n"
        "17  Left-Hippocampus \t220 216 20  0\n18  Left-Amygdala  103 255 255 0  # a remark\n"
        "53  Right-Hippocampus  220 216 20  0\n1000  ctx-lh-unknown  25  5   25  0\n"
    )
    config = SHEET | {"rois": {"aseg": {"atlas": "a.nii", "labels": "LUT.txt"}}}
    run_here(write_sheet(tmp_path, "betas.nii"), config)
    scores = table(tmp_path, "subjects").set_index("roi")["score"]
    assert scores.index.tolist() == ["Left-Hippocampus", "Right-Hippocampus"]
    assert_allclose(scores, [score(x[:, parcels == i]) for i in (17, 53)], rtol=1e-4)


def test_sound_files_of_other_kinds_are_not_called_damaged(tmp_path):
    np.save(tmp_path / "dict.npy", {"betasmd": betas(1).T})
    np.savez(tmp_path / "own.npz", x=SQUARE)
    save_hdf5(tmp_path / "other.h5", {"name": "text"})
    pd.DataFrame(SQUARE).to_pickle(tmp_path / "frame.pkl")
    savemat(tmp_path / "SPM.mat", {"SPM": {"xX": {"X": np.ones((9, 1))}}})
    for name in ("dict.npy", "own.npz", "other.h5", "frame.pkl", "SPM.mat"):
        as_model = SHEET | {"models": {"a": {"rdm": name, "order": K}}}
        for config in (SHEET, as_model, {"data": {"spm": name}}, {"data": {"rdms": name}}):
            with pytest.raises(rsa.InputError, match=name) as refusal:
                build_here(write_sheet(tmp_path, name), config)
            assert not re.search("damaged|corrupt|cut short", str(refusal.value))


def test_the_studys_order_serves_unlabelled_models_alone(rng, tmp_path):
    features = rng.normal(size=(6, 3))
    np.save(tmp_path / "rdm.npy", SQUARE[::-1, ::-1])
    np.savetxt(tmp_path / "rdm.txt", SQUARE[::-1, ::-1])
    np.savetxt(tmp_path / "bare.csv", features[::-1], delimiter=",")
    pd.DataFrame(features, K).to_csv(tmp_path / "labelled.csv")
    models = {name: {"rdm": name} for name in ("a.tsv", "rdm.npy", "rdm.txt")}
    models |= {name: {"features": name} for name in ("bare.csv", "labelled.csv")}
    data = SHEET["data"] | {"order": K[::-1]}
    run_here(write_arrays(tmp_path), SHEET | {"data": data, "models": models})
    expected = [score(betas(1))] * 3 + [score(betas(1), rsa.feature_model(features, K))] * 2
    assert_allclose(table(tmp_path, "subjects")["score"][:5], expected, rtol=1e-5)


def test_check_tells_what_it_guessed_about_each_table(tmp_path, capsys):
    rows = "".join(f"{i + 1.5};{label};{i * i}\n" for i, label in enumerate(K))
    (tmp_path / "f.csv").write_text(f"Ratings\n\nsize;item;speed\n{rows}")
    pairs = "".join(f"{K[i]},{K[j]},{i + j}\n" for i in range(6) for j in range(i))
    (tmp_path / "p.csv").write_text(f"first,second,value\n{pairs}")
    models = SHEET["models"] | {"f": {"features": "f.csv"}, "p": {"rdm": "p.csv"}}
    (write_arrays(tmp_path) / "study.yaml").write_text(yaml.safe_dump(SHEET | {"models": models}))
    with chdir(tmp_path):
        assert cli.main(["check", "study.yaml"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert '"patterns.tsv": separator: tab; header: in row 1' in printed
    assert re.search(r'"a.tsv": separator: tab; .*? column 1 .*?; layout: square', printed)
    assert (
        'semicolon; header: in row 3; labels: in column 2 ("item"); layout: a row for each'
        in printed
    )
    assert (
        "comma; header: in row 1; labels: in columns 1 and 2; layout: a row for each pair"
        in printed
    )


@pytest.mark.parametrize("form", ["rdm", "features", "pairs"])
def test_a_table_over_the_limit_is_refused_in_little_memory(tmp_path, form):
    """Read whole, each of these tables would take over 500 MB."""
    labels = [f"c{i}" for i in range(10_001)]
    with (tmp_path / "large.tsv").open("w") as file:
        if form == "pairs":
            file.write("a\tb\tdistance\n")
            file.writelines(f"{a}\t{b}\t0.5\n" for a in labels[:250] for b in labels if a != b)
        else:
            columns = labels if form == "rdm" else labels[:1000]
            file.write("\t".join(["condition", *columns]) + "\n")
            file.writelines(label + "\t10" * len(columns) + "\n" for label in labels)
    model = {"features" if form == "features" else "rdm": "large.tsv"}
    config = yaml.safe_dump(SHEET | {"models": {"a": model}})
    (write_arrays(tmp_path) / "study.yaml").write_text(config)
    program = "from rsaflow import cli; cli.main(['check', 'study.yaml'])"
    program += "; print(open('/proc/self/status').read())"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    (tmp_path / "large.tsv").unlink()
    assert b"large.tsv has more conditions than the limit" in done.stderr
    assert int(re.search(rb"VmHWM:\s*(\d+)", done.stdout)[1]) < 250_000
