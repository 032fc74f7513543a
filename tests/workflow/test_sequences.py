"""After any sequence of edits, runs, kills, moves and restores, a run equals a fresh one."""

import os
import shutil
import signal
import time

import numpy as np
import pytest
import yaml

import rsa_core as rsa
from tests.workflow.running import command, dates, due, results, run, run_here
from tests.workflow.studies import MODEL, SHEET, betas, changed, write_arrays
from tests.workflow.test_interruptions import start

pytestmark = pytest.mark.slow

N_SEQUENCES = int(os.environ.get("RSAFLOW_TEST_SEQUENCES", "2"))
N_CHANNELS = 1500  # for files that go by their stamps


class User:
    """Does things to a study, and remembers what it wrote into the output folder."""

    def __init__(self, folder, rng):
        self.folder, self.rng, self.config = write_arrays(folder, N_CHANNELS), rng, SHEET
        self.written, self.backup = set(), None

    def change_a_setting(self):
        key, values = [("noise", ["none", "diagonal"]), ("comparator", ["pearson", "cosine"])][
            self.rng.integers(2)
        ]
        self.config = changed(self.config, **{key: str(self.rng.choice(values))})

    def change_data_under_its_date(self):
        path = self.folder / f"{self.rng.integers(1, 3)}.npy"
        date = path.stat().st_mtime_ns
        np.save(path, betas(self.rng.integers(4), N_CHANNELS))
        os.utime(path, ns=(date, date))

    def change_the_model(self):
        model = rsa.RDMs(self.rng.permuted(MODEL.values), MODEL.conditions)
        rsa.write_rdms(model, self.folder / "a.tsv")

    def edit_a_result(self):
        name = self.rng.choice(sorted(results(self.folder / "results")))
        if name != "dataset_description.json":  # which would make it another's dataset
            self.written.add(content := self.rng.bytes(8).hex().encode())
            self._write(name, content)

    def _write(self, name, content):
        self.written.discard((self.folder / "results" / name).read_bytes())
        (self.folder / "results" / name).write_bytes(content)

    def delete_something(self):
        paths = [*self.folder.glob("results/cache/*"), self.folder / ".snakemake"]
        shutil.rmtree(sorted(paths)[self.rng.integers(len(paths))], ignore_errors=True)

    def damage_the_cache(self):
        if files := sorted(self.folder.glob("results/cache/[egp]*/*/*.*")):
            files[self.rng.integers(len(files))].write_bytes(b"")

    def skew_the_clock(self):
        for path in sorted(self.folder.rglob("*")):
            os.utime(path, (time.time() + self.rng.uniform(-1e6, 1e6),) * 2)

    def move_the_study(self):
        moved = self.folder.with_name(self.folder.name + "x")
        shutil.copytree(self.folder, moved, copy_function=shutil.copy)
        shutil.rmtree(self.folder)
        self.folder = moved

    def back_up_or_restore(self):
        copy = self.folder.parent / "backup"
        if self.backup is None:
            shutil.copytree(self.folder / "results", copy)
            self.backup = set(self.written)
        else:
            shutil.rmtree(self.folder / "results")
            copy.rename(self.folder / "results")
            self.written, self.backup = self.backup, None

    def run_another_config(self):
        run(self.folder, changed(SHEET, estimator="correlation"), "tables", name="other.yaml")

    def clean(self):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config))
        command(self.folder, "rsaflow", "clean", "study.yaml", "--yes")

    def kill_a_run(self):
        self.change_data_under_its_date()
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.config))
        process = start(self.folder, "run", "study.yaml", "tables")
        for _ in range(self.rng.integers(1, 6)):  # each line says that one more job is done
            process.stdout.readline()
        time.sleep(self.rng.uniform(0, 0.2))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


DEEDS = [deed for name, deed in vars(User).items() if not name.startswith("_")]


@pytest.mark.parametrize("seed", range(N_SEQUENCES))
def test_results_equal_a_fresh_runs_and_nothing_of_the_users_is_gone(tmp_path, seed):
    rng = np.random.default_rng(seed)
    user = User(tmp_path / "study", rng)
    run(user.folder, user.config, "tables")
    deeds = rng.permutation(
        [*DEEDS, User.back_up_or_restore, User.change_a_setting, User.kill_a_run]
    )
    for some in np.array_split(deeds, 5):
        for deed in some:
            deed(user)
        inputs = {path: path.read_bytes() for path in user.folder.glob("*.[nt]*")}
        run(user.folder, user.config, "tables")

        fresh = tmp_path / "fresh"
        shutil.rmtree(fresh, ignore_errors=True)
        shutil.copytree(user.folder, fresh, ignore=shutil.ignore_patterns("results"))
        run_here(fresh, user.config)
        assert results(user.folder / "results") == results(fresh / "results"), some
        assert user.written <= {path.read_bytes() for path in dates(user.folder / "results/kept")}
        assert all(path.read_bytes() == content for path, content in inputs.items())
    assert not due(user.folder, user.config, "tables")
