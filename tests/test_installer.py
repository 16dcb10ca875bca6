import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest
import shiboken6
import tokenizers

from installer import contents, environment, icons, licences, linux
from installer.app import entry
from installer.target import ROOT, BuildError, Target

on_debian = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")


@pytest.mark.parametrize(("flavour", "right", "wrong"), [("cpu", "", "13.0"), ("cuda", "13.0", "")])
def test_a_torch_of_the_other_flavour_is_refused(flavour, right, wrong):
    environment.check_torch(Target(flavour), right)
    with pytest.raises(BuildError, match="FAIRDESK_TORCH_INDEX"):
        environment.check_torch(Target(flavour), wrong)


def test_the_wheel_holds_every_folder_of_code():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {file.parent.relative_to(ROOT) for file in (ROOT / "fairdesk").rglob("*.py")}
    assert {".".join(folder.parts) for folder in folders} <= set(listed["packages"])


@pytest.mark.parametrize(
    ("place", "used"),
    [
        ("torch/bin/torch_shm_manager", True),
        ("torch/test/basic", False),
        ("transformers/models/qwen3/modeling_qwen3.py", True),
        ("transformers/models/qwen3/modular_qwen3.py", False),
        ("PySide6/Qt/plugins/platforms/libqoffscreen.so", True),
        ("PySide6/plugins/platforms/qwindows.dll", True),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", True),
        ("PySide6/Qt/plugins/platforminputcontexts/libqtvirtualkeyboardplugin.so", False),
        ("PySide6/Qt/lib/libQt6WaylandClient.so.6", True),
        ("PySide6/Qt6VirtualKeyboard.dll", False),
    ],
)
def test_only_what_is_used_goes_in(place, used):
    assert contents.is_used(place) is used


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's rules")
def test_the_users_system_provides_what_its_drivers_share():
    torchs = ("torch/lib/libgomp.so.1", "/env/torch/lib/libgomp.so.1", "BINARY")
    ssl = ("libssl.so.3", "/lib/libssl.so.3", "BINARY")
    system = [(name, f"/lib/{name}", "BINARY") for name in ("libstdc++.so.6", "libgomp.so.1")]
    found = [torchs, ssl, *system, ("libstdc++.so", "libstdc++.so.6", "SYMLINK")]
    shared = ("libgomp.so.1", torchs[0], "SYMLINK")
    assert contents.trimmed(found, Path("/env")) == [torchs, ssl, shared]


def test_licences_follow_from_the_files_that_are_bundled():
    text = licences.notices([("a", module.__file__, "DATA") for module in (shiboken6, tokenizers)])
    listing = text.split("\n\n")[1]
    assert "shiboken6" in listing and "Python" in listing and "torch" not in listing
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text and "Apache License" in text


def test_a_windowed_program_gets_streams_to_write_to(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    entry.open_missing_streams()
    with sys.stderr as stream:
        assert stream.write("−") and stream.encoding


def test_other_programs_get_the_users_library_path(monkeypatch):
    monkeypatch.setattr(os, "environ", {"LD_LIBRARY_PATH": "/app:/a", "LD_LIBRARY_PATH_ORIG": "/a"})
    entry.keep_our_libraries_to_ourselves()
    assert os.environ == {"LD_LIBRARY_PATH": "/a", "PYINSTALLER_RESET_ENVIRONMENT": "1"}


@on_debian
def test_a_small_program_is_packed_with_its_needs_and_desktop_files(tmp_path, monkeypatch):
    monkeypatch.setattr(Target, "folder", tmp_path)
    monkeypatch.setattr(linux, "DIST", tmp_path)
    target = Target("cpu")
    (inside := target.app / "_internal").mkdir(parents=True)
    for place in (target.app / "fairdesk", inside / "libpython3.so"):
        shutil.copy(shutil.which("true"), place)
    (inside / licences.FILE).write_text("Terms")
    icons.draw(target.stage)
    linux.package(target)

    deb = tmp_path / f"{target.stem}.deb"
    assert "libc6 (>= 2." in subprocess.check_output(["dpkg-deb", "-f", deb, "Depends"], text=True)
    listing = subprocess.check_output(["dpkg-deb", "--contents", deb], text=True)
    for place in ("bin/fairdesk ->", "applications/fairdesk.desktop", "packages/fairdesk.xml"):
        assert place in listing

    with tarfile.open(tmp_path / f"{target.stem}.tar.gz") as archive:
        archive.extractall(tmp_path / "my apps", filter="data")
    app, share = tmp_path / "my apps" / "fairdesk", tmp_path / "share"
    monkeypatch.setenv("XDG_DATA_HOME", str(share))
    subprocess.run([app / "add-to-menu.sh"], check=True)
    assert f'Exec="{app}/fairdesk" %f' in (share / "applications/fairdesk.desktop").read_text()
    subprocess.run([app / "add-to-menu.sh", "--remove"], check=True)
    assert not list(share.rglob("fairdesk.*"))
