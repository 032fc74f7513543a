import os
import subprocess
import sys

from rsaflow import bundle


def test_a_wheel_holds_all_that_the_demo_needs(tmp_path):
    site = tmp_path / "site"
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, *install, "--target", site, bundle.ROOT], check=True)
    done = subprocess.run(
        [sys.executable, site / "bin/rsaflow", "demo", "here", "--dry-run"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert str(site / "rsaflow/bundled/workflow") in done.stdout + done.stderr
    assert "rule write_report" in done.stdout + done.stderr
    for name in ("rsaflow/report/page.html", "rsa_core/py.typed", "rsa_core/__init__.pyi"):
        assert (site / name).exists()
