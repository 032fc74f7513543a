"""Names that mean something else, and runs that are not independent or not aligned."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.io.confounds import read_confounds
from rsa_core.io.image_kinds import hemisphere_of
from rsa_core.io.images import Scan, hemisphere, load_image
from rsa_core.regions.brains import Brain, surface
from rsaflow.config.rois import Roi
from rsaflow.study.first_levels import read_feat, read_first_levels
from rsaflow.study.problems import Problems
from rsaflow.study.region_files import read_regions
from rsaflow.study.sheets import read_patterns_sheet
from tests.io.test_bids import FUNC, dataset, find_runs
from tests.workflow.running import build_here
from tests.workflow.studies import CONFIG, write_study


def test_acompcor_takes_the_components_of_the_combined_mask(rng, tmp_path):
    names, values = [f"a_comp_cor_{i:02}" for i in range(110)], rng.normal(size=(20, 110))
    pd.DataFrame(values, columns=names).to_csv(path := tmp_path / "c.tsv", sep="\t", index=False)
    assert_allclose(read_confounds(path, ["acompcor"], 20).values, values[:, :6])
    masks = ["CSF"] * 40 + ["WM"] * 57 + ["combined"] * 13
    about = {name: {"Mask": mask} for name, mask in sorted(zip(names, masks, strict=True))}
    path.with_suffix(".json").write_text(json.dumps(about))
    assert_allclose(read_confounds(path, ["acompcor"], 20).values, values[:, 97:103])
    path.with_suffix(".json").write_text(json.dumps({names[0]: {"Mask": "CSF"}}))
    with pytest.raises(rsa.InputError, match=r"c\.json.*combined"):
        read_confounds(path, ["acompcor"], 20)


def test_the_masks_of_acompcor_are_an_input_of_the_glm(tmp_path):
    (path, *_) = paths = sorted(write_study(tmp_path, 1, 2).rglob("*confounds*.tsv"))
    for each in paths:
        table = pd.read_csv(each, sep="\t")
        table.assign(a_comp_cor_00=1.0).to_csv(each, sep="\t", index=False, na_rep="n/a")
    path.with_suffix(".json").write_text("{}")
    build = build_here(tmp_path, CONFIG | {"glm": {"confounds": ["acompcor"]}})
    assert path.with_suffix(".json").name in {file.name for file in build.plan.inputs}


def feat(folder, design=""):
    folder.mkdir()
    names = "".join(f"/ContrastName{i}\t{name}\n" for i, name in enumerate(["a", "late", "b"], 1))
    (folder / "design.con").write_text(f"{names}/Matrix\n1 0 0\n0 1 0\n0 0 1\n")
    settings = "".join(f"set fmri({pair.replace('=', ') ')}\n" for pair in design.split())
    (folder / "design.fsf").write_text(settings)
    return folder


def test_feats_derivatives_and_basis_functions_are_no_conditions(tmp_path):
    folder, notes = feat(tmp_path / "a.feat", "evs_orig=2 deriv_yn1=1 convolve1=3"), []
    assert [name for _, name, _ in read_feat(folder, notes)] == ["a", "b"] and "late" in notes[0]
    with pytest.raises(rsa.InputError, match=r"design\.con.*basis functions"):
        list(read_feat(feat(tmp_path / "b.feat", "evs_orig=1 convolve1=6 basisfnum1=3"), []))
    nuisance = feat(tmp_path / "c.feat", "evs_orig=4 convolve4=6 basisfnum4=3")
    assert len(list(read_feat(nuisance, []))) == 3


@pytest.mark.parametrize("pattern", ["s{run}.feat", "s{subject}.feat", "*.feat"])
def test_a_repeated_feat_analysis_is_no_further_run_or_subject(tmp_path, pattern):
    feat(tmp_path / "s1+.feat"), feat(tmp_path / "s2.feat")
    assert read_first_levels(tmp_path / pattern, read_feat, Problems(), [])
    feat(tmp_path / "s1++.feat")
    with pytest.raises(rsa.InputError, match="two analyses of one run"):
        read_first_levels(tmp_path / pattern, read_feat, Problems(), [])


@pytest.mark.parametrize("again", ["link.npy\t0", "folder/../a.npy\t0", "a.npy\tn/a"])
def test_a_pattern_is_listed_once_under_any_name(tmp_path, again):
    (tmp_path / "a.npy").touch(), (tmp_path / "folder").mkdir()
    (tmp_path / "link.npy").symlink_to("a.npy")
    rows = "subject\trun\tcondition\tpath\tindex", "1\t1\ta\ta.npy\t0", f"1\t2\ta\t{again}"
    (tmp_path / "s.tsv").write_text("\n".join(rows))
    with pytest.raises(rsa.InputError, match="lines 2 and 3 give the same pattern"):
        read_patterns_sheet(tmp_path / "s.tsv")


@pytest.mark.parametrize(
    ("second", "aligned"),
    [
        ("1 0 0 0 1 0 0 0 1 5 0.1 0", True),
        ("1 0 0 0 1 0 0 0 1 8 0 0", False),
        ("1 -0.02 0 0.02 1 0 0 0 1 5 0 0", False),
    ],
)
def test_runs_in_native_space_must_show_the_head_in_one_place(tmp_path, second, aligned):
    files = {}
    for run, numbers in ((1, "1 0 0 0 1 0 0 0 1 5 0 0"), (2, second)):
        files[f"{FUNC}_run-{run}_desc-preproc_bold.nii.gz"] = ""
        transform = f"{FUNC}_run-{run}_from-boldref_to-T1w_mode-image_desc-coreg_xfm.txt"
        files[transform] = f"#Transform 0\nParameters: {numbers}\nFixedParameters: 0 0 0\n"
    data = dataset(tmp_path, files)
    assert len(find_runs(data.model_copy(update={"space": "T1w"}))[0]) == 2
    native = data.model_copy(update={"space": "native"})
    if aligned:
        assert len(find_runs(native)[0]) == 2
    else:
        with pytest.raises(rsa.InputError, match="mm apart"):
            find_runs(native)


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("run-1_hemi-L_right_hand.func.gii", "L"),
        ("hemi-R_lh.func.gii", "R"),
        ("lh.right_hand.gii", "L"),
        ("left_foot.R.32k.func.gii", "R"),
        ("pial_Left.gii", "L"),
        ("left_right.gii", "cortex"),
        ("bright_l.gii", "cortex"),
    ],
)
def test_the_surest_mark_names_the_hemisphere(name, side):
    assert hemisphere_of(name) == side


def test_a_giftis_metadata_outrank_a_word_in_its_name(tmp_path):
    about = nib.gifti.GiftiMetaData({"AnatomicalStructurePrimary": "CortexLeft"})
    image = nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(np.ones(4, "f4"))], meta=about)
    image.to_filename(tmp_path / "right_hand.func.gii"), image.to_filename(tmp_path / "rh.func.gii")
    assert hemisphere(load_image(tmp_path / "right_hand.func.gii")) == "L"
    with pytest.raises(rsa.InputError, match="holds the other"):
        hemisphere(load_image(tmp_path / "rh.func.gii"))


@pytest.mark.parametrize(
    "wall", ["FreeSurfer_Defined_Medial_Wall", "L_MedialWall", "ctx-lh-unknown"]
)
@pytest.mark.parametrize("by_table", [False, True])
def test_a_medial_wall_is_no_parcel(tmp_path, wall, by_table):
    colours = np.array([[1, 1, 1, 0], [120, 18, 134, 0], [70, 130, 180, 0]])
    path, table = tmp_path / "lh.a.annot", tmp_path / "a.tsv"
    nib.freesurfer.write_annot(path, np.arange(9) // 3, colours, ["???", wall, "V1"])
    table.write_text(f"index\tname\n1\t{wall}\n2\tV1\n")
    roi = Roi(atlas=path, labels=table if by_table else None)
    regions, notes = read_regions("a", roi, Brain.of({"L": surface(np.ones(9, bool))}))
    assert list(regions) == ["V1"] and wall in notes[0]


@pytest.mark.parametrize("name", ["a.nii.gz", "a.img"])
def test_afnis_fifth_axis_holds_the_volumes(rng, tmp_path, name):
    betas = rng.normal(size=(2, 3, 4, 1, 5)).astype("f4")
    nib.save(nib.Nifti1Image(betas, np.eye(4)), tmp_path / name)
    scan = Scan(tmp_path / name)
    assert_allclose(scan.series(scan.whole, np.arange(5)), betas.reshape(24, 5))
