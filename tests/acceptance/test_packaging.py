"""The product as users get it: installed from a wheel or a git URL, away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
# pip's own settings and cache are in the real home, which the autouse fixture hides.
PIP_ENV = dict(os.environ)


def run(*command, **options):
    return subprocess.run(command, env=PIP_ENV, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.external
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_indexes_searches_and_serves(home, route):
    if not (shutil.which("git") and (SOURCE / ".git").exists()):
        pytest.skip("needs git and a clone")
    requirement = f"git+{SOURCE.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", home.root / "dist", SOURCE)
        (requirement,) = (home.root / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", venv := home.root / "venv")
    run(sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "install", "--no-deps", requirement)
    # The dependencies are borrowed. A folder named in a .pth file does not bring its own editable installs.
    (site,) = venv.glob("lib/*/site-packages")
    borrowed = {sysconfig.get_path("purelib"), str(Path(pytest.__file__).parents[1])}
    (site / "borrowed.pth").write_text("\n".join(borrowed))
    home.command = str(venv / "bin" / "local-recall")
    (home.project / "indexer.py").write_text("raise SystemExit('the project shadowed the product')")
    home.transcript().prompt("installed and working")
    assert home.json("index")["added"] == 1
    assert home.search("installed") == home.window().search("installed") != []
    assert list(site.glob("recall/viewer/**/*.html")) and list(site.glob("logs/db/schema/1/*.sql"))
    assert (site / "recall" / "py.typed").is_file() and (site / "logs" / "py.typed").is_file()


def test_the_demo_runs(home):
    shown = subprocess.check_output([sys.executable, SOURCE / "tools" / "demo.py"], env=home.env, encoding="utf-8")
    assert "pool exhausted" in shown and "epoch 2" in shown and "staging database" in shown
