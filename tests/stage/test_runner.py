import errno
import fcntl
import json
import os
import runpy
import shutil

import pytest

from helpers import load_table, make_directory, read_all_files, run_uttprep, wait_until
from uppercase_stage import StageRunner
from uttprep import DataDir, DataError, UsageError
from uttprep.stage.runner import run_stage

SCRIPT = """rows = dict(a="one{0}", b="two{0}")
run_stage("test", None, dst, lambda output: output.write_table("text", rows), source)"""
SPEAKERS = "".join(f"u{n} {'a' if n < 7 else 'b'}\n" for n in range(8))


@pytest.fixture
def stage(tmp_path):
    return StageRunner(tmp_path)


def replace_text(directory, old, new):
    (directory / "text").write_text((directory / "text").read_text().replace(old, new))


def test_src_is_untouched_and_nothing_is_left_beside_dst(stage):
    before = read_all_files(stage.src)
    assert "8 utterances in, 8 utterances out" in stage()
    assert load_table(stage.dst / "text")["u3"] == "LINE 3"
    assert load_table(stage.dst / "utt2spk")["u3"] == "u3"
    assert read_all_files(stage.src) == before
    assert sorted(os.listdir(stage.directory)) == ["dst", "src", "trace"]


def test_known_and_unknown_files_are_carried_and_filtered(stage):
    mood = "".join(f"u{n}\tcalm\n" for n in range(8))
    files = {"utt2spk": SPEAKERS, "spk2age": "a 30\nb 40\n", "mood": mood, "logo.png": b"\x89\0"}
    make_directory(stage.src, files | {"feats.scp": SPEAKERS})
    (stage.trace / "u7.fail").touch()
    output = stage("--on-error", "skip")
    assert load_table(stage.dst / "dropped") == {"u7": "injected error"}
    assert load_table(stage.dst / "spk2age") == {"a": "30"}
    assert (stage.dst / "mood").read_text() == mood.replace("u7\tcalm\n", "")
    assert (stage.dst / "logo.png").read_bytes() == b"\x89\0"
    assert not (stage.dst / "feats.scp").exists()
    assert "omitted feats.scp: stale" in output


def test_all_bad_utterances_are_reported_and_only_they_are_redone(stage):
    for utt in ("u2", "u5"):
        (stage.trace / f"{utt}.fail").touch()
    output = stage(status=1)
    assert "u2: injected error" in output and "u5: injected error" in output
    assert not stage.dst.exists()
    for path in stage.trace.glob("*.fail"):
        path.unlink()
    stage()
    assert sorted(stage.list_executed_tasks()) == ["u2", "u5"]
    assert len(load_table(stage.dst / "text")) == 8


def test_an_unchanged_stage_is_skipped_whatever_nj(stage):
    stage()
    (stage.src / "text").touch()
    assert "skipped" in stage("--nj", 3)


def test_a_changed_line_redoes_its_task_alone(stage):
    stage()
    replace_text(stage.src, "line 4", "new")
    stage()
    assert list(stage.list_executed_tasks()) == ["u4"]
    assert (stage.dst / "files/u4").read_text() == "NEW"
    assert (stage.dst / "files/u5").read_text() == "LINE 5"


def test_an_option_file_counts_by_its_content(stage):
    files = make_directory(stage.directory / "options", {"a": "!", "b": "!"})
    stage("--suffix", files / "a")
    assert "skipped" in stage("--suffix", files / "b")
    (files / "b").write_text("?")
    stage("--suffix", files / "b")
    assert load_table(stage.dst / "text")["u0"] == "LINE 0?"
    assert "no such file" in stage("--suffix", files / "c", status=1)


@pytest.mark.parametrize("name", ["text", "files/u1"])
def test_a_deleted_file_is_made_again(stage, name):
    stage()
    expected = read_all_files(stage.dst)
    (stage.dst / name).unlink()
    stage()
    assert read_all_files(stage.dst) == expected


def test_an_edit_stands_while_the_stage_would_write_that_file_as_before(stage):
    stage()
    replace_text(stage.dst, "LINE 1", "MINE")
    assert "keeping your edits to text" in stage()
    make_directory(stage.src, {"utt2spk": SPEAKERS})
    for _ in range(2):
        stage()
        assert load_table(stage.dst / "text")["u1"] == "MINE"
        assert load_table(stage.dst / "utt2spk")["u1"] == "a"


def test_an_edit_that_a_redo_would_overwrite_stops_it_and_force_saves_it(stage):
    stage()
    replace_text(stage.dst, "LINE 1", "MINE")
    replace_text(stage.src, "line 2", "new")
    edited = read_all_files(stage.dst)
    assert "--force true" in stage(status=1)
    assert read_all_files(stage.dst) == edited
    stage("--force", "true")
    assert load_table(stage.dst / "text")["u2"] == "NEW"
    assert load_table(stage.directory / "dst.edits1/text")["u1"] == "MINE"


def test_added_notes_stand_but_features_of_old_data_do_not(stage):
    stage()
    make_directory(stage.dst, {"notes/todo.txt": "listen to u3"})
    replace_text(stage.src, "line 2", "new")
    stage()
    assert (stage.dst / "notes/todo.txt").read_text() == "listen to u3"
    make_directory(stage.dst, {"feats.scp": "u0 a.ark:3\n"})
    replace_text(stage.src, "line 3", "newer")
    assert "feats.scp" in stage(status=1)


def test_a_dst_that_uttprep_did_not_write_is_not_overwritten(stage):
    make_directory(stage.dst, {"text": "mine precious\n"})
    assert "uttprep did not write it" in stage("--force", "true", status=1)
    assert read_all_files(stage.dst) == {"text": b"mine precious\n"}


@pytest.mark.parametrize("dst", ["src", "."])
def test_dst_cannot_replace_src(stage, dst):
    done = run_uttprep("copy_data_dir", stage.src, stage.directory / dst, status=2)
    assert "would replace SRC" in done.stderr


def test_another_command_never_replaces_a_directory_that_holds_audio(stage):
    stage()
    assert "contains audio" in run_uttprep("copy_data_dir", stage.src, stage.dst, status=1).stderr


def test_a_second_run_waits_for_the_first(stage):
    (stage.trace / "u3.hang").touch()
    first = stage.start_process()
    wait_until(lambda: "u3" in stage.list_executed_tasks())
    second = stage.start_process()
    assert "waiting" in second.stdout.readline()
    (stage.trace / "u3.hang").unlink()
    assert "wrote" in first.communicate()[0]
    assert "skipped" in second.communicate()[0]


def test_a_record_of_a_later_format_asks_for_an_upgrade(stage):
    stage()
    record = stage.dst / ".uttprep/record.json"
    record.write_text(json.dumps({"format_version": 99}))
    assert "Upgrade uttprep" in stage(status=1)
    record.write_text("{")
    assert "corrupt" in stage(status=1)


def test_the_same_bytes_whatever_nj_locale_or_hash_seed(stage, monkeypatch):
    replace_text(stage.src, "line 1", "été")
    stage()
    first = read_all_files(stage.dst)
    shutil.rmtree(stage.dst)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    stage("--nj", 3, cwd="/")
    assert read_all_files(stage.dst) == first


def test_an_utterance_dropped_by_on_error_skip_is_retried(stage):
    (stage.trace / "u2.fail").touch()
    stage("--on-error", "skip")
    (stage.trace / "u2.fail").unlink()
    stage("--on-error", "skip")
    assert list(stage.list_executed_tasks()) == ["u2"]
    assert load_table(stage.dst / "dropped") == {}
    assert "skipped" in stage("--on-error", "skip")


def test_a_rebuild_logs_the_changed_options(stage):
    stage()
    assert "--on-error stop -> skip" in stage("--on-error", "skip")


def upgrade_script(stage, old, new):
    content = stage.script.read_text()
    stage.script = stage.directory / "upgraded.py"
    stage.script.write_text(content.replace(old, new))


def test_changed_code_invalidates_the_stage_and_its_tasks(stage):
    stage()
    upgrade_script(stage, "text.upper()", "text.title()")
    stage()
    assert load_table(stage.dst / "text")["u1"] == "Line 1"


def test_an_edit_survives_an_upgrade_but_not_a_change_of_data(tmp_path):
    source = DataDir(make_directory(tmp_path / "src", {"text": "a one\nb two\n"}))

    def run_version(suffix):
        script = make_directory(tmp_path, {"script.py": SCRIPT.format(suffix)}) / "script.py"
        runpy.run_path(script, {"run_stage": run_stage, "dst": tmp_path / "dst", "source": source})

    run_version("1")
    (tmp_path / "dst/text").write_text("a mine\nb two1\n")
    run_version("2")
    assert load_table(tmp_path / "dst/text")["a"] == "mine"
    make_directory(source.path, {"text": "a one\nb three\n"})
    with pytest.raises(DataError, match="edited"):
        run_version("3")


@pytest.mark.parametrize("name", ["u1", "unknown"])
def test_a_file_with_an_old_mtime_moved_into_dst_is_an_edit(stage, name):
    stage()
    replacement = make_directory(stage.directory, {"mine": "EDIT 1"}) / "mine"
    os.utime(replacement, (1e9, 1e9))
    replacement.rename(stage.dst / "files" / name)
    replace_text(stage.src, "line 2", "new")
    assert f"files/{name}" in stage(status=1)
    stage("--force", "true")
    assert (stage.directory / "dst.edits1/files" / name).read_text() == "EDIT 1"


def test_a_copy_with_new_mtimes_is_rebuilt_and_not_taken_for_edited(stage):
    stage()
    stage.dst = shutil.copytree(stage.dst, stage.directory / "copy", copy_function=shutil.copy)
    for path in (stage.dst / "files").iterdir():
        path.touch()
    replace_text(stage.src, "line 2", "new")
    stage()
    assert (stage.dst / "files/u2").read_text() == "NEW"


def test_a_file_system_without_flock_uses_a_lock_file(tmp_path, monkeypatch):
    def reject_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", reject_flock)
    source = DataDir(make_directory(tmp_path / "src", {"text": "a one\n"}))
    locks = []
    run_stage(
        "test", None, tmp_path / "dst", lambda _: locks.extend(tmp_path.glob(".*lock")), source
    )
    assert len(locks) == 1
    assert sorted(os.listdir(tmp_path)) == ["dst", "src"]


def test_a_mount_point_is_rejected_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path)
    with pytest.raises(UsageError, match="mount point"):
        run_stage("test", None, tmp_path, lambda _: pytest.fail("the stage ran"))


def test_out_of_memory_is_one_line(stage):
    upgrade_script(stage, "    source = DataDir(", "    bytearray(1 << 60)\n    source = DataDir(")
    assert stage(status=1).splitlines()[0].startswith("uppercase_text: error: out of memory")
