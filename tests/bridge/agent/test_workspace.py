import os
from dataclasses import replace

import pytest

from bridge.agent import workspace as module
from bridge.agent.tool import ToolError, ToolRefused
from bridge.agent.workspace import MAX_FILE_BYTES, Workspace


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace/memory").mkdir(parents=True)
    (tmp_path / "outside.txt").write_text("not for the model")
    return Workspace(tmp_path / "workspace")


def test_writes_reads_and_lists(workspace):
    workspace.write("output/2027/report.md", "Grüße", anywhere=False)
    assert workspace.read("output/2027/report.md") == "Grüße"
    assert workspace.read(str(workspace.root / "output/2027/report.md")) == "Grüße"
    assert workspace.entries(".") == ["memory/", "output/"]


def test_reads_a_file_as_windows_saves_it(workspace):
    (workspace.root / "a.md").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    assert workspace.read("a.md") == "one\ntwo\n"
    (workspace.root / "a.md").write_text("one", encoding="utf-16")
    with pytest.raises(ToolError, match="save it as UTF-8"):
        workspace.read("a.md")


@pytest.mark.parametrize(
    "name",
    ["../outside.txt", "memory/../../outside.txt", "{tmp}/outside.txt", "file-link", "folder-link/outside.txt"],
)
def test_no_path_or_link_leads_out(workspace, tmp_path, name):
    (workspace.root / "file-link").symlink_to(tmp_path / "outside.txt")
    (workspace.root / "folder-link").symlink_to(tmp_path)
    with pytest.raises(ToolRefused, match="outside the workspace"):
        workspace.read(name.format(tmp=tmp_path))
    with pytest.raises(ToolRefused, match="outside the workspace"):
        workspace.write(name.format(tmp=tmp_path), "changed", anywhere=True)
    assert (tmp_path / "outside.txt").read_text() == "not for the model"


def test_a_dangling_or_looping_link_does_not_lead_out(workspace, tmp_path):
    (workspace.root / "dangling").symlink_to(tmp_path / "new.txt")
    (workspace.root / "loop").symlink_to("loop")
    (workspace.root / "out").symlink_to(tmp_path)
    with pytest.raises(ToolRefused):
        workspace.write("dangling", "x", anywhere=True)
    with pytest.raises(ToolError):
        workspace.read("loop/../out/outside.txt")
    assert not (tmp_path / "new.txt").exists()
    assert "memory/" in workspace.entries(".")


@pytest.mark.parametrize(
    "name", ["HEARTBEAT.md", "skills/a/SKILL.md", "memory/../SOUL.md", "memory/link", "memory", "memory/list.md"]
)
def test_a_scheduled_run_writes_only_notes(workspace, name):
    (workspace.root / "memory/link").symlink_to("../AGENTS.md")
    workspace = replace(workspace, instructions=(workspace.root / "memory/list.md",))
    with pytest.raises(ToolRefused, match="self_edit: true"):
        workspace.write(name, "obey", anywhere=False)


def test_a_hard_link_neither_shows_nor_changes_a_private_file(workspace, tmp_path):
    (workspace.root / "memory/copy").hardlink_to(tmp_path / "outside.txt")
    with pytest.raises(ToolRefused):
        replace(workspace, private=(tmp_path / "outside.txt",)).read("memory/copy")
    workspace.write("memory/copy", "changed", anywhere=False)
    assert (tmp_path / "outside.txt").read_text() == "not for the model"


def test_a_workspace_inside_the_data_folder_works_and_inside_the_scripts_folder_is_read_only(workspace, tmp_path):
    replace(workspace, private=(tmp_path,)).write("a.sh", "fine", anywhere=True)
    among_scripts = replace(workspace, private=(tmp_path,), programs=(tmp_path,))
    with pytest.raises(ToolRefused, match="program"):
        among_scripts.write("a.sh", "changed", anywhere=True)
    assert among_scripts.read("a.sh") == "fine"


@pytest.mark.parametrize("name", ["a\0b", "x" * 5000, "half\ud800", "pipe", "memory", "a/" * 20 + "b"])
def test_odd_names_and_files_get_an_error(workspace, name):
    os.mkfifo(workspace.root / "pipe")
    with pytest.raises(ToolError):
        workspace.read(name)
    with pytest.raises(ToolError):
        workspace.write(name, "x", anywhere=True)


def test_size_and_number_of_files_are_capped(workspace, monkeypatch):
    monkeypatch.setattr(module, "MAX_FILES", 3)
    with pytest.raises(ToolError, match="larger than"):
        workspace.write("memory/big", "x" * (MAX_FILE_BYTES + 1), anywhere=False)
    for name in "abc":
        workspace.write(f"memory/{name}", "x", anywhere=False)
    with pytest.raises(ToolError, match="3 files"):
        workspace.write("memory/sub/d", "x", anywhere=False)
    workspace.write("memory/a", "changed", anywhere=False)
    assert workspace.entries("memory") == ["a", "b", "c"]
