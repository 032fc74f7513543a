import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.io.images import Scan
from rsa_core.regions.meshes import Mesh
from rsaflow.config.rois import Roi
from rsaflow.study.region_files import read_regions
from tests.samples import labels, make_patterns
from tests.surfaces import ball, cifti, cifti_axis, gifti, mesh_image

MESH, RADIUS = ball(), 9.0
MESHES = [mesh_image(MESH, side) for side in "RL"]


def disc(mesh, vertex, radius):
    return mesh.within(np.array([vertex]), radius, 10_000)[1]


def test_discs_follow_great_circles():
    mesh = ball(8000, 50)
    for vertex in range(0, 8000, 500):
        arcs = 50 * np.arccos((mesh.points @ mesh.points[vertex] / 2500).clip(-1, 1))
        found = set(disc(mesh, vertex, 15.0))
        assert set(np.flatnonzero(arcs < 14.2)) <= found <= set(np.flatnonzero(arcs < 15.01))


def test_discs_do_not_jump_across_a_sulcus():
    pancake = Mesh(MESH.points * [1, 1, 0.02], MESH.faces)
    assert np.linalg.norm(pancake.points[0] - pancake.points[-1]) < RADIUS
    assert (pancake.points[disc(pancake, 0, RADIUS), 2] > 0).all()


@pytest.mark.parametrize(
    ("estimator", "noise"),
    [("crossnobis", "shrinkage"), ("crossnobis", "diagonal"), ("correlation", "none")],
)
def test_a_vertex_equals_the_region_of_its_disc(rng, estimator, noise):
    masks = rng.random((2, 300)) < 0.9
    patterns = make_patterns(rng, 7, 4, masks.sum())
    models = rsa.RDMs(rng.random((2, 21)), labels(7))
    images = [gifti(mask, side) for mask, side in zip(masks, "LR", strict=True)]
    maps = rsa.run_searchlight(
        patterns, images[::-1], models, RADIUS, estimator, noise, surfaces=MESHES
    )
    channel = np.cumsum(masks).reshape(2, 300) - 1
    for side, image in enumerate(maps):
        scores = np.column_stack(image.agg_data())
        assert np.isnan(scores[~masks[side]]).all()
        for vertex in np.flatnonzero(masks[side])[::20]:
            near = disc(MESH, vertex, RADIUS)
            rdms = rsa.estimate_rdms(
                patterns.select(channel[side, near[masks[side, near]]]), estimator, noise
            )
            assert_allclose(scores[vertex], rsa.compare(rdms, models)[0], atol=1e-4)


def test_cifti_has_discs_on_the_cortex_and_spheres_below(rng):
    axis = cifti_axis()
    patterns, models = make_patterns(rng, 7, 4, len(axis)), rsa.RDMs(rng.random(21), labels(7))
    maps = rsa.run_searchlight(
        patterns, cifti(np.ones((1, len(axis))), axis), models, RADIUS, surfaces=MESHES
    )
    assert maps.header.get_axis(1) == axis
    for row in range(0, len(axis), 15):
        if axis.volume_mask[row]:
            near = 4 * np.linalg.norm(axis.voxel - axis.voxel[row], axis=1) <= RADIUS
        else:
            near = np.isin(axis.vertex, disc(MESH, axis.vertex[row], RADIUS))
        rdms = rsa.estimate_rdms(patterns.select(near & (axis.name == axis.name[row])))
        assert_allclose(maps.get_fdata()[:, row], rsa.compare(rdms, models)[0], atol=1e-4)


def test_the_glm_is_the_same_in_every_format(rng):
    from tests.glm.test_glm import EVENTS

    axis = cifti_axis()
    series = rng.normal(size=(160, len(axis))).astype("f4")
    expected = rsa.fit_glm(nib.Nifti1Image(series.T[:, None, None], np.eye(4)), EVENTS, 2).values
    assert_allclose(rsa.fit_glm(cifti(series, axis), EVENTS, 2).values, expected, atol=1e-4)
    halves = [gifti(series[:, 400:], "R"), gifti(series[:, :400], "L")]
    assert_allclose(rsa.fit_glm(halves, EVENTS, 2).values, expected, atol=1e-4)


def test_annotations_name_their_parcels_by_side(tmp_path):
    colours = np.array([[1, 1, 1, 0], [9, 0, 0, 0], [0, 9, 0, 0]])
    paths = [tmp_path / f"{side}.atlas.annot" for side in ("lh", "rh")]
    for path in paths:
        nib.freesurfer.write_annot(path, np.arange(300) // 100, colours, ["unknown", "a", "b"])
    data = Scan(cifti(np.ones((1, 624)), cifti_axis())).whole
    regions, _ = read_regions("x", Roi(atlas=paths), data)
    assert list(regions) == ["L_a", "L_b", "R_a", "R_b"]
    assert regions["R_a"].channels.tolist() == list(range(360, 460))
    with pytest.raises(rsa.InputError, match=r"lh\.atlas\.annot: It has 300 vertices"):
        read_regions("x", Roi(atlas=paths), Scan(gifti(np.ones(200), "L")).whole)
    with pytest.raises(rsa.InputError, match="does not overlap"):
        read_regions("x", Roi(atlas=paths[0]), Scan(gifti(np.ones(300), "R")).whole)


def test_real_label_files_are_read_by_vertex(real_data):
    folder = real_data / "formats"
    atlas = folder / "cifti/Conte69.parcellations_VGD11b.32k_fs_LR.dlabel.nii"
    data = nib.load(folder / "cifti/ones.dscalar.nii")
    regions, _ = read_regions("x", Roi(atlas=atlas, map=0), Scan(data).whole)
    inside = np.flatnonzero(nib.load(atlas).get_fdata()[0] == 3)
    axis = data.header.get_axis(1)
    sites = (axis.vertex + 32492 * np.char.endswith(axis.name, "RIGHT"))[axis.surface_mask]
    assert sites[regions["BA1_FRB08"].channels].tolist() == inside.tolist()
    with pytest.raises(rsa.InputError, match="holds 3 maps"):
        read_regions("x", Roi(atlas=atlas), Scan(data).whole)
    with pytest.raises(rsa.InputError, match="holds parcels"):
        Scan(next(folder.glob("cifti/*.ptseries.nii")))

    atlas = folder / "gifti/rh.aparc.annot.gii"
    regions, _ = read_regions("x", Roi(atlas=atlas), Scan(gifti(np.ones(151533), "R")).whole)
    assert "unknown" not in regions
    assert len(regions["bankssts"].channels) == (nib.load(atlas).agg_data() == 2647065).sum() > 0
    assert Scan(folder / "gifti/task.func.gii").n_volumes == 10
