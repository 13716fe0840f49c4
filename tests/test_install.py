import os
import subprocess
import sys
import zipfile

from support import REPOSITORY, SMALL, rows_of


def test_a_built_wheel_runs_a_sweep_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, REPOSITORY], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = [sys.executable, "-c", "from gbench.core.files import CONF_DIR; print(CONF_DIR)"]
    assert str(tmp_path) in subprocess.check_output(where, env=environment, text=True)
    sweep = [
        sys.executable,
        "-m",
        "gbench",
        *SMALL.split(),
        "sweep=T",
        "scale=smoke",
        "report=true",
        "backend=torch",  # kernels in another folder would be compiled again
    ]
    subprocess.run(sweep, env=environment, check=True, capture_output=True)
    assert len(rows_of("nnms-T")) == 3 and (tmp_path / "runs/nnms-T/report.html").exists()
