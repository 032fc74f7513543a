import pytest
import yaml

from rsa_core.simulate import Simulation, Truth, simulate_study
from tests.samples import make_group
from tests.workflow.running import command, dates, run


@pytest.fixture
def bids(rng, tmp_path):
    small = Simulation(n_subjects=1, n_runs=2, shape=(8, 8, 8))
    simulate_study(tmp_path / "bids", {"ball": Truth(make_group(rng)[1][0], (0, 0, 0))}, small)
    return tmp_path / "bids"


@pytest.mark.parametrize("output", ["bids/results", "bids/derivatives/fmriprep/rsa"])
def test_an_output_inside_the_input_is_refused(bids, output):
    before = dates(bids)
    printed = run(bids.parent, {"data": {"bids": "bids"}, "output": output}, succeeds=False)
    assert "lies in the input dataset" in printed and dates(bids) == before


def test_a_run_from_inside_the_dataset_writes_to_its_output_alone(bids):
    config = {"data": {"bids": "."}, "output": "derivatives/rsa"}
    (bids.parent / "study.yaml").write_text(yaml.safe_dump(config))
    before = dates(bids)
    command(bids, "rsaflow", "run", "../study.yaml", "rdms")
    assert len(list(bids.glob("derivatives/rsa/sub-01/rdm/*.tsv"))) == 1
    assert {p: t for p, t in dates(bids).items() if "rsa" not in p.parts} == before
