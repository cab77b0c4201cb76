"""What version 0.2.0 wrote still opens. make_data_0_2.py says how it was made."""

import json
import os
import pkgutil
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.sign_in import GuardedWeb

from shelf import Conversation, Gate, Host, Notice, Saver, Store, as_json, open_model, paths
from shelf.cli.main import run_command
from shelf.files import create_file
from shelf.workbook.course import BY_ID
from shelf.workbook.exercises.progress import Progress
from shelf.workbook.stages import STAGES

DATA = Path(__file__).parent / "data/0.2.0"
FINISHED, WITH_A_SECRET, AT_AN_APPROVAL, IN_A_CALL = 1, 2, 3, 4


@pytest.fixture
def home():
    """The data folder, with the names and permissions that git doesn't keep."""
    home = Path(os.environ["SHELF_HOME"])
    shutil.copytree(DATA / "home", home, dirs_exist_ok=True)
    for path in list(home.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
        path.rename(path.with_name(path.name.replace(".db", ".sqlite3")))
    return home


@pytest.fixture
def workbook(tmp_path, monkeypatch):
    root = shutil.copytree(DATA / "workbook", tmp_path / "workbook")
    for folder in ("projects/01_one_client", "notebooks"):
        (root / folder).mkdir()
    for copy in root.glob("mine/notebooks/*.ipynb"):
        os.utime(copy, (1, 1))  # or the checkout would seem to be the learner's latest work
    monkeypatch.chdir(root)
    return root


@pytest.mark.parametrize("name", (DATA / "imports.txt").read_text("utf-8").split())
def test_a_name_that_its_programs_import(name):
    pkgutil.resolve_name(name)  # raises if it has gone


@pytest.mark.anyio
@pytest.mark.parametrize(("server_id", "grants"), [("lasting", []), ("expired", ["refresh_token"])])
async def test_a_sign_in_and_an_approval_hold_with_nobody_there(home, server_id, grants):
    web = GuardedWeb(port=18765)
    web.access["made-up-2"] = web.refresh["made-up-6"] = {"read"}
    with ExitStack() as stack:
        try:
            stack.enter_context(web)
        except OSError:
            pytest.skip(f"the sign-in is for port {web.port}, which is taken")
        config = {"mcpServers": {server_id: {"url": f"{web.url}/mcp"}}}
        async with Host.from_config(config) as host, open_model() as model:
            await Conversation(host, model).ask(f"Call {server_id}__x")
    assert (web.calls, web.grants_asked, web.authorizations) == (["x"], grants, [])


def test_conversations_are_listed_and_replayed(home, capsys):
    with Store() as store:
        assert [each.id for each in store.conversations()] == [4, 3, 2, 1]
        assert "Größe → 5" in json.dumps(list(map(as_json, store.events(FINISHED))), ensure_ascii=False)
    for id, words in ((FINISHED, "Written."), (AT_AN_APPROVAL, "waiting"), (IN_A_CALL, "never answered")):
        assert run_command(["replay", str(id)]) == 0
        said = capsys.readouterr().out
        assert words in said and ("has not finished" in said) == (id != FINISHED)


@pytest.fixture
async def go_on(home, tmp_path):
    """Continue a conversation, and approve each call. Gives it, its notices, and what the server was sent."""
    diary, server = tmp_path / "diary.txt", Path(__file__).with_name("diary_server.py")
    diary.touch()
    entry = {"command": sys.executable, "args": [server, diary], "env": {"DIARY_TOKEN": "made-up-token"}}

    async def approve(approval):
        return "once"

    async def go_on(id, request=None):
        events = []
        with Store() as store, Saver(store, host, id) as saver:
            gate = Gate(host, approve)
            conversation = Conversation(host, model, gate=gate, saver=saver, on_event=events.append)
            assert bool(conversation.unfinished) == (request is None)
            answer = await (conversation.ask(request) if request else conversation.resume())
        assert answer.stop_reason == "end_turn"
        notices = [event.text for event in events if isinstance(event, Notice)]
        return conversation, notices, diary.read_text("utf-8").splitlines()

    async with Host.from_config({"mcpServers": {"diary": entry}}) as host, open_model() as model:
        yield go_on


def results_in(conversation):
    contents = [message["content"] for message in conversation.messages]
    return [
        b for blocks in contents if isinstance(blocks, list) for b in blocks if b["type"] == "tool_result"
    ]


@pytest.mark.anyio
async def test_a_finished_conversation_goes_on_as_it_was(go_on):
    conversation, notices, sent = await go_on(FINISHED, "Call diary__write with text='again'")
    before = json.loads((DATA / "messages.json").read_bytes())
    assert conversation.messages[: len(before)] == before
    assert (notices, sent) == ([], ["again"])  # a false "the tools have changed" would cost its thinking


@pytest.mark.anyio
async def test_a_call_left_at_an_approval_is_sent_once_approved(go_on):
    conversation, _, sent = await go_on(AT_AN_APPROVAL)
    [result] = results_in(conversation)
    assert sent == ["waiting"] and not result.get("is_error")


@pytest.mark.anyio
async def test_a_call_that_was_under_way_is_not_sent_again(go_on):
    conversation, _, sent = await go_on(IN_A_CALL)
    [result] = results_in(conversation)
    assert sent == [] and result["is_error"] and "may have run" in json.dumps(result)


@pytest.mark.anyio
async def test_a_call_that_holds_the_mask_of_then_is_not_sent(go_on):
    conversation, _, sent = await go_on(WITH_A_SECRET)
    [result] = results_in(conversation)
    assert sent == [] and result["is_error"]


def test_eval_results_are_kept_and_a_new_run_can_be_compared_with_them(workbook, capsys):
    stored = workbook / "evals/results/mine/curated.json"
    create_file(stored, (DATA / "results.json").read_bytes())
    assert run_command(["init", "."]) == 0
    capsys.readouterr()
    [found] = paths.lesson_files("evals/results/mine/*.json")  # as the lesson on evals reads them
    assert run_command(["eval", str(DATA / "cases.toml"), "--json"]) == 1
    old, new = json.loads(found.read_bytes()), json.loads(capsys.readouterr().out)
    assert old.keys() <= new.keys() and (new["passed"], new["total"]) == (old["passed"], old["total"]) == (
        1,
        2,
    )
    for then, now in zip(old["cases"], new["cases"], strict=True):
        assert then.keys() <= now.keys() and (now["id"], now["passed"]) == (then["id"], then["passed"])
        assert then["calls"][0].items() <= now["calls"][0].items()


def test_progress_keeps_the_exercises_the_stages_and_the_hints(workbook):
    assert run_command([]) == 0
    progress = Progress(workbook / "mine")
    assert [id for id in BY_ID if progress.is_solved(BY_ID[id])] == ["join_name", "split_name"]
    assert [id for id in STAGES if progress.has_passed(STAGES[id])] == ["ask", "list"]
    assert progress.in_hand() is STAGES["call"]
    assert progress.hints_seen(BY_ID["route"]) == progress.hints_seen(STAGES["call"]) == 1


def test_init_upgrades_what_is_unedited(workbook, tmp_path, monkeypatch):
    outdated, edited = "projects/07_crowded_shelf/README.md", workbook / "README.md"
    monkeypatch.setattr(paths, "LESSONS", tmp_path / "next")
    create_file(paths.LESSONS / outdated, b"newer")
    with monkeypatch.context() as patch:
        patch.setattr(paths, "RELEASED_RECORD", tmp_path / "none")  # the record alone shows it unedited
        assert paths.lesson_files(outdated) == [paths.LESSONS / outdated]
    edited.write_bytes(notes := edited.read_bytes() + b"My notes")
    assert run_command(["init", "."]) == 0
    assert ((workbook / outdated).read_bytes(), edited.read_bytes()) == (b"newer", notes)
    assert not (workbook / "earlier").exists()


@pytest.mark.parametrize("lessons_are", ["changed", "gone"])
def test_lab_loses_no_answer_though_its_record_calls_one_unedited(
    workbook, tmp_path, monkeypatch, lessons_are
):
    def copies():
        return {copy.stem: copy.read_bytes() for copy in workbook.glob("mine/notebooks/*.ipynb")}

    before, opened = copies(), []
    monkeypatch.setattr(paths, "LESSONS", tmp_path / "next")
    monkeypatch.setattr("shelf.workbook.lab.run_lab", lambda root, page, **_: opened.append(page))
    for name in before if lessons_are == "changed" else ():
        lesson = b'{"cells": [{"cell_type": "markdown", "source": "Rewritten"}]}'
        create_file(paths.LESSONS / f"notebooks/{name}.ipynb", lesson)
    assert run_command(["lab"]) == run_command(["lab"]) == 0
    assert (
        b"Typed into the copy" in before["00_async"] and b"Typed into notebooks/" in before["02a_collision"]
    )
    kept = {name: content for name, content in copies().items() if b"Rewritten" not in content}
    moved = "02a_collision.old1" if lessons_are == "changed" else "02a_collision"
    assert kept == {"00_async": before["00_async"], moved: before["02a_collision"]}
    rewritten = ["00_async.new1", "01c_your_own_server", "02a_collision"] if lessons_are == "changed" else []
    assert sorted(copies().keys() - kept.keys()) == rewritten
    assert opened == ["mine/notebooks/00_async.ipynb"] * 2
