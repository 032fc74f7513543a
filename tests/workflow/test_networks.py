"""Users' own modules, recurrent layers, and distance learning. They need PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import rsa_core as rsa
from rsa_core.io.tables import write_table
from rsa_core.learning import training
from tests.teachers import write_shapes, write_teacher_study
from tests.workflow.running import build_here, run, run_here, table

pytestmark = pytest.mark.networks
MODULE = """
import torch


class Loop(torch.nn.Module):
    image_size = 8

    def __init__(self):
        super().__init__()
        self.first, self.again = torch.nn.Linear(192, 6), torch.nn.Linear(6, 6)

    def forward(self, pictures):
        state = self.first(pictures.flatten(1))
        for _ in range(3):
            state = torch.sin(6 * self.again(state))
        return state


def build():
    return Loop()
"""


def test_the_loss_is_one_minus_a_correlation_and_has_its_gradient(rng):
    import torch

    x, target = rng.normal(size=(7, 2, 5)), np.r_[np.nan, rng.random(20)]
    expected = 1 - np.corrcoef(pdist(x.reshape(7, -1), "correlation")[1:], target[1:])[0, 1]
    x = torch.tensor(x, requires_grad=True)
    for given in (target, squareform(target, checks=False)):
        assert_allclose(rsa.rdm_loss(x, given).item(), expected)
    assert torch.autograd.gradcheck(lambda x: rsa.rdm_loss(x, target), x)


def test_the_control_has_as_many_parameters_and_only_ramps(rng, tmp_path):
    from rsa_core.learning.networks import Activations, as_input

    recurrent, ramping = map(rsa.small_network, ("recurrent", "ramping"))
    sizes = [sum(p.numel() for p in own.parameters()) for own in (recurrent, ramping)]
    assert_allclose(*sizes, rtol=0.01)
    pictures = as_input(ramping, list(write_shapes(tmp_path, 4, rng)[0].values()), None)
    for network, rises in ((ramping, True), (recurrent, False)):
        steps = [
            step.detach().numpy() for step in Activations(network, ["layer1"])(pictures)["layer1"]
        ]
        assert (np.diff(steps, axis=0).min() > -1e-6) == rises


def test_training_goes_on_from_a_checkpoint_as_if_never_stopped(rng, tmp_path, monkeypatch):
    stimuli, (colour, _) = write_shapes(tmp_path, 12, rng)
    given, file = (stimuli, {"layer2": colour}, 8), tmp_path / "state.safetensors"
    expected = rsa.learn_distances(rsa.small_network(n_steps=2), *given)
    monkeypatch.setattr(training, "CHECKPOINT_S", 0)
    calls, loss = [], training.rdm_loss

    def killed_once(*arguments):
        calls.append(1)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(training, "rdm_loss", killed_once)
    with pytest.raises(KeyboardInterrupt):
        rsa.learn_distances(rsa.small_network(n_steps=2), *given, checkpoint=file)
    assert_allclose(
        rsa.learn_distances(rsa.small_network(n_steps=2), *given, checkpoint=file), expected
    )
    assert len(calls) == 9 and expected[-1] < expected[0]


def test_steps_of_a_users_module_are_matched_to_times(rng, tmp_path):
    import torch
    from safetensors.torch import save_model

    stimuli, _ = write_shapes(tmp_path / "shapes", 16, rng)
    (tmp_path / "net.py").write_text(MODULE)
    exec(MODULE, names := {})
    torch.manual_seed(0)
    save_model(module := names["build"](), str(tmp_path / "net.safetensors"))
    steps = rsa.network_model(module, stimuli, ["first", "again"])
    assert steps.names == ["first", "again.t1", "again.t2", "again.t3"]
    for subject in range(4):
        frames = steps.values[[1, 1, 2, 3]]
        np.save(
            tmp_path / f"{subject}.npy",
            frames + 0.2 * frames.std(axis=1, keepdims=True) * rng.normal(size=frames.shape),
        )
    write_table(tmp_path / "movies.tsv", ["subject", "path"], [(s, f"{s}.npy") for s in range(4)])
    network = {"file": "net.py", "function": "build", "weights": "net.safetensors"}
    model = {"network": network, "stimuli": "shapes", "layers": "again", "steps": 3}
    config = {"data": {"rdms": "movies.tsv", "order": list(stimuli), "times": {"step_s": 0.1}}}
    config["models"] = {"chosen": model, "stated": model | {"step_times_s": [0, 0.2, 0.3]}}
    run(tmp_path, config)
    scores = table(tmp_path, "timecourses").pivot(index="time", columns="model", values="score")
    assert list(scores) == ["chosen.again", "stated.again"] and scores.min(axis=None) > 0.7
    chosen = table(tmp_path, "weights").query("weight > 0")["component"]
    assert chosen.tolist() == [f"chosen.again.t{step}" for step in (1, 1, 2, 3)]

    for change, cause in (
        ({"steps": None}, "runs 3 times for each picture. Set steps: 3"),
        ({"network": "net.py:biuld"}, 'Did you mean "build"'),
        ({"network": network | {"weights": "0.npy"}}, "is no safetensors file"),
        ({"network": network | {"image_size": 9}}, "Loop fails with RuntimeError"),
    ):
        with pytest.raises(rsa.InputError, match=cause):
            run_here(tmp_path, config | {"models": {"own": model | change}})
    before = set(build_here(tmp_path, config).jobs)
    (tmp_path / "net.py").write_text(MODULE.replace("6 *", "5 *"))
    assert set(build_here(tmp_path, config).jobs) != before


@pytest.mark.parametrize("teacher", ["recurrent", "ramping"])
def test_a_recurrent_student_wins_only_under_a_recurrent_teacher(tmp_path, teacher):
    config = write_teacher_study(tmp_path, teacher, 90, 3, 80, 2)
    config["analyses"]["main"] |= {
        "n_bootstrap": 200,
        "n_permutations": 200,
        "generalize": "conditions",
    }
    config["analyses"]["main"]["distance_learning"]["n_folds"] = 2
    run_here(tmp_path, config, figures=True)
    pairs = table(tmp_path, "learningpairs").set_index(["model_a", "model_b"])
    difference, _, p = pairs.loc["recurrent", "ramping"][["difference", "se", "p"]]
    assert (difference > 0 and p < 0.05) == (teacher == "recurrent")
    assert pairs.loc["recurrent", "recurrent untrained"]["difference"] > 0.1
    assert len(list(tmp_path.glob("results/models/network-*_weights.safetensors"))) == 8


def test_learning_raises_the_held_out_score_on_human_it(real_data, tmp_path):
    learning = {"stimuli": real_data / "objects92/stimuli", "steps": 2, "n_iterations": 60}
    learning["networks"] = {"small": "recurrent"}
    config = {"data": {"rdms": real_data / "objects92/rdms.tsv"}}
    run(tmp_path, config | {"analyses": {"main": {"distance_learning": learning}}})
    trained, untrained = table(tmp_path, "learninggroup")["score"]
    assert trained > untrained + 0.03
