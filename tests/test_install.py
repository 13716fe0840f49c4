import os
import subprocess
import sys
import zipfile

from support import REPOSITORY, SMALL_CNN, rows_of


def files_in(folder):
    paths = (path for path in folder.rglob("[!.]*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


def test_a_built_wheel_runs_a_sweep_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, REPOSITORY], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = [sys.executable, "-c", "from gbench.core.files import CONF_DIR; print(CONF_DIR)"]
    assert str(tmp_path) in subprocess.check_output(where, env=environment, text=True)
    for folder, installed in (("gbench", "site/gbench"), ("conf", "site/gbench/conf")):
        assert files_in(REPOSITORY / folder) <= files_in(tmp_path / installed)
    # A network, since a decoder's kernels in another folder would be compiled again.
    line = f"{SMALL_CNN} m=50 cnn.width=2,3 seeds=1 report=true name=x"
    sweep = [sys.executable, "-m", "gbench", *line.split()]
    subprocess.run(sweep, env=environment, check=True, capture_output=True)
    assert len(rows_of("x")) == 2 and (tmp_path / "runs/x/report.html").exists()
