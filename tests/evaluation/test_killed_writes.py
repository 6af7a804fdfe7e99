"""A process is killed at each step of saving a result in turn."""

import io
import json
import os
import shutil
import signal
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

import connsel as cs
from connsel.results.atomic import JOURNAL
from connsel.results.storage import read_model

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]

STORED = Path(__file__).with_name("format_1")
OPERATIONS = (io.open, os.mkdir, os.rename, os.replace, os.unlink, os.rmdir)
BASE = cs.Result.load(STORED)


def variant(number, **changes):
    """A result in which the summary, the tables and the model all carry `number`."""
    return replace(
        BASE,
        n_subjects=number,
        predictions=BASE.predictions.head(number),
        model=replace(BASE.model, intercept=number),
        **changes,
    )


OLD, NEW = variant(1, paper=variant(1)), variant(2)


def save_old(folder):
    OLD.save(folder, extra={"report.html": "old", "baselines.csv": "old"})
    (folder / "notes.txt").write_text("mine")


def save_new(folder):
    NEW.save(folder, overwrite=True, extra={"network.edge": "new", "report.html": "new"})


def killed(step, action, *arguments):
    """Run `action` in a child that dies before its `step`-th operation; did it get that far?"""
    operations = count()

    def watch(frame, event, function):
        if event != "c_call":
            return
        on_open_file = isinstance(getattr(function, "__self__", None), io.TextIOWrapper)
        writes = on_open_file and function.__self__.mode == "w"
        if (writes or function in OPERATIONS) and next(operations) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        try:
            sys.setprofile(watch)
            action(*arguments)
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def contents(folder, hidden=True):
    """Everything in a folder; a folder within it counts as None."""
    return {
        path.name: path.read_bytes() if path.is_file() else None
        for path in folder.glob("*")
        if hidden or not path.name.startswith(".")
    }


def numbers(result):
    return result.n_subjects, len(result.predictions), result.model.intercept, bool(result.paper)


def refuse(*arguments, **options):
    raise PermissionError


STARTS = {
    "absent": lambda folder: None,
    "empty": Path.mkdir,
    "result": save_old,
    "format 1": lambda folder: shutil.copytree(STORED, folder),
}


@pytest.mark.parametrize("start", STARTS)
def test_a_kill_leaves_the_old_result_or_the_new_and_a_rerun_tidies(start, tmp_path, monkeypatch):
    STARTS[start](before := tmp_path / "before")
    STARTS[start](after := tmp_path / "after")
    save_new(after)
    old, new, outcomes = contents(before), contents(after), []
    assert set(new) - {"notes.txt"} == set(json.loads(new["summary.json"])["files"])
    for step in count():
        (home := tmp_path / str(step)).mkdir()
        folder, loaded, predicted = home / "out", home / "loaded", home / "predicted"
        STARTS[start](folder)
        if not killed(step, save_new, folder):
            break
        # Before connsel looks: every file is whole, and the report is the first to change.
        seen = contents(folder, hidden=False)
        assert all(text in (old.get(name), new.get(name)) for name, text in seen.items())
        assert seen == old or seen["report.html"] == b"new"
        is_new = seen != old or (folder / JOURNAL).exists()
        outcomes.append(is_new)
        if old or is_new:
            expected = cs.Result.load(after if is_new else before)
            with monkeypatch.context() as read_only:
                for name in ("replace", "unlink", "rmdir"):
                    read_only.setattr(Path, name, refuse)
                assert numbers(cs.Result.load(folder)) == numbers(expected)
            assert numbers(cs.Result.load(shutil.copytree(folder, loaded))) == numbers(expected)
            assert read_model(shutil.copytree(folder, predicted)) == expected.model
            for copy in (loaded, predicted):
                assert contents(copy, hidden=False) == (new if is_new else old)
                shutil.rmtree(copy)
        else:
            with pytest.raises(ValueError, match="is missing"):
                cs.Result.load(folder)
        save_new(folder)
        assert contents(folder) == new and list(home.iterdir()) == [folder]
    assert outcomes == sorted(outcomes) and outcomes.count(False) > len(new)
    assert any(outcomes) or start == "absent"


def test_a_kill_while_recovering_does_no_harm(tmp_path):
    save_old(after := tmp_path / "after")
    save_new(after)
    for first in count():
        save_old(committed := tmp_path / f"first {first}")
        assert killed(first, save_new, committed)
        if (committed / JOURNAL).exists():
            break
    for step in count():
        folder = shutil.copytree(committed, tmp_path / str(step))
        if not killed(step, save_new, folder):
            break
        assert numbers(cs.Result.load(folder)) == numbers(NEW)
        save_new(folder)
        assert contents(folder) == contents(after)


@pytest.mark.parametrize("way", ["working folder", "link", "read-only parent"])
def test_an_existing_folder_is_written_in_place(way, tmp_path, monkeypatch):
    (folder := tmp_path / "parent" / "out").mkdir(parents=True)
    (link := tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder)
    name = {"working folder": Path(), "link": link, "read-only parent": folder}[way]
    folder.parent.chmod(0o555)
    os.utime(folder.parent, (0, 0))  # root may write there regardless, but it would show
    save_old(name)
    save_new(name)
    assert numbers(cs.Result.load(name)) == numbers(NEW) and Path("notes.txt").exists()
    assert link.is_symlink() and folder.parent.stat().st_mtime == 0
    folder.parent.chmod(0o755)


def test_a_pending_removal_hides_the_old_model_from_a_reader_who_cannot_write(
    tmp_path, monkeypatch
):
    save_old(tmp_path)
    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(PermissionError):
        replace(NEW, model=None).save(tmp_path, overwrite=True)
    assert (tmp_path / "model.json").exists() and cs.Result.load(tmp_path).model is None
    with pytest.raises(ValueError, match="holds no model"):
        read_model(tmp_path)


def test_ctrl_c_after_the_commit_finishes_the_write(tmp_path, monkeypatch):
    save_old(tmp_path)

    def interrupt(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_new(tmp_path)
    assert contents(tmp_path) == contents(tmp_path, hidden=False)
    assert json.loads((tmp_path / "summary.json").read_text())["n_subjects"] == NEW.n_subjects


def test_a_users_folder_in_the_way_is_refused_and_kept(tmp_path):
    save_old(tmp_path)
    (tmp_path / "network.edge").mkdir()
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="is a folder"):
        save_new(tmp_path)
    assert contents(tmp_path) == before


def test_nothing_outside_the_folder_is_touched(tmp_path):
    save_old(folder := tmp_path / "out")
    (outside := tmp_path / "0 write thesis.txt").write_text("mine")
    summary = json.loads((folder / "summary.json").read_text())
    summary["files"].append(f"../{outside.name}")
    (folder / "summary.json").write_text(json.dumps(summary))
    save_new(folder)
    (folder / JOURNAL).symlink_to(tmp_path)
    cs.Result.load(folder)
    assert outside.read_text() == "mine"
