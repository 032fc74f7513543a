import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rsa_core as rsa
from rsa_core.io.confounds import MOTION, read_confounds

OLD = "openneuro/ds001499/derivatives/fmriprep/sub-CSI1/ses-01/func/*run-01_bold_confounds.tsv"
NEW = "confounds/test-v21_desc-confounds_timeseries.tsv"


@pytest.mark.parametrize("pattern", [OLD, NEW, "confounds/test_desc-confounds_regressors.tsv"])
def test_every_generation_gives_the_same_groups(real_data, pattern):
    (path,) = (real_data / "formats").glob(pattern)
    table = pd.read_csv(path, sep="\t")
    names = ["X", "Y", "Z", "RotX", "RotY", "RotZ", "WhiteMatter", "CSF", "aCompCor00"]
    names = names if pattern == OLD else [*MOTION, "white_matter", "csf", "a_comp_cor_00"]
    ours = read_confounds(path, ["motion", "wm_csf", "acompcor"], len(table), censor_fd_mm=0.15)
    assert_allclose(ours.values[:, :9], table[names])
    n_cosines = table.filter(regex="(?i)^cosine").shape[1]
    n_components = min(6, table.filter(regex="^a_?[Cc]omp").shape[1])
    assert ours.values.shape[1] == 8 + n_components + n_cosines and ours.has_drift == bool(
        n_cosines
    )
    moved = table.filter(regex="(?i)^framewise").iloc[:, 0] > 0.15
    assert (ours.censored == moved | table.filter(regex="(?i)steady").any(axis=1)).all()


def test_motion24_equals_fmripreps_columns(real_data):
    table = pd.read_csv(real_data / "formats" / NEW, sep="\t")
    ours = read_confounds(real_data / "formats" / NEW, ["motion24"], len(table)).values
    kinds = "", "_derivative1", "_power2", "_derivative1_power2"
    assert_allclose(ours[1:], table[[a + k for k in kinds for a in MOTION]][1:], atol=1e-7)
    with pytest.raises(rsa.InputError, match='Did you mean "motion"'):
        read_confounds(real_data / "formats" / NEW, ["motoin"], len(table))
    assert np.isfinite(ours).all()
