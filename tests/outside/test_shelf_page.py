"""The app's shelf and its forms, in a browser, on servers that we didn't write."""

import json
import subprocess

import pytest
from app.conftest import browser, open_tab, start_app, tab  # noqa: F401
from app.driver import LAPTOP

# ruff: noqa: F811


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("work").resolve()


@pytest.fixture(scope="module")
def run_git(git, folder):
    def run(*words):
        return subprocess.check_output([git, "-C", folder, *words], encoding="utf-8")

    run("init", "--quiet")
    run("config", "user.name", "Test")
    run("config", "user.email", "test@example.com")
    for n in range(10):
        run("commit", "--allow-empty", "--message", f"Step {n}")
    return run


@pytest.fixture(scope="module")
def app(start_app, node, node_server, git_server, folder, run_git):
    servers = {
        "files": node_server("filesystem", folder),
        "git": git_server,
        "everything": node_server("everything"),
        "crashes": {"command": node, "args": ["--eval", "require('a-package-that-is-missing')"]},
    }
    return start_app(config={"mcpServers": servers})


def test_a_double_click_commits_once_and_the_log_comes_into_view(tab, folder, run_git):
    tab.resize(*LAPTOP)
    (folder / "new.txt").touch()
    run_git("add", "new.txt")
    tab.open_entry("git_commit")
    tab.fill_in(repo_path=folder, message="Once")
    tab.button("Call").dblclick()
    tab.expect("dialog .result").to_contain_text("committed")
    tab.button("Close").click()
    tab.expect(".call").to_have_count(1)
    assert run_git("log", "--format=%s").split("\n").count("Once") == 1

    tab.open_entry("git_log")
    tab.fill_in(repo_path=folder)
    tab.button("Call").click()
    tab.expect("dialog .result").to_contain_text("Once")
    tab.expect("dialog .result").to_be_in_viewport(ratio=0.99)


def test_edit_file_shows_its_shape_and_a_file_can_be_emptied(tab, folder):
    (note := folder / "note.txt").write_text("old words", encoding="utf-8")
    tab.open_entry("edit_file")
    tab.expect(".shape").to_contain_text(['[{"oldText": string, "newText": string}, …]'])
    tab.fill_in(path=note, edits='[{"oldText": "old", "newText": "new"}]')
    tab.button("Call").click()
    tab.expect("dialog .call").to_have_attribute("data-state", "done")
    assert note.read_text(encoding="utf-8") == "new words"
    tab.button("Close").click()

    tab.open_entry("write_file")
    tab.button("Edit as JSON").click()
    tab.page.get_by_label("What is sent").fill(json.dumps({"path": str(note), "content": ""}))
    tab.button("Call").click()
    tab.expect("dialog .call").to_have_attribute("data-state", "done")
    assert note.read_text(encoding="utf-8") == ""


def test_a_template_a_prompt_and_a_resource_that_a_call_adds(tab):
    tab.open_entry("demo://resource/dynamic/text/{resourceId}", "Resources")
    tab.fill_in(resourceId=7)
    tab.button("Read").click()
    tab.expect("dialog .result").to_contain_text("Resource 7")
    tab.button("Close").click()

    tab.open_entry("args-prompt", "Prompts")
    tab.fill_in(city="Oslo")
    tab.button("Fill in").click()
    tab.expect("dialog .result").to_contain_text("Oslo")
    tab.button("Close").click()

    tab.open_entry("completable-prompt", "Prompts")
    tab.fill_in(department="Eng")
    tab.button("Suggest: department").click()
    tab.button("Engineering").click()
    tab.expect("#hand-preview").to_have_text('{"department": "Engineering"}')
    tab.button("Close").click()

    tab.open_entry("gzip-file-as-resource")
    before = int(tab.page.locator("#kinds [value=resources] span").inner_text())
    tab.fill_in(data="data:text/plain;base64,aGk=")  # without it, the server would fetch a page from the web
    tab.button("Call").click()
    tab.expect("#kinds [value=resources] span").to_have_text(str(before + 1))


def test_a_crash_is_explained_with_the_tools_in_view(tab):
    tab.resize(*LAPTOP)
    tab.expect(tab.server("crashes").locator("summary")).to_contain_text("status 1.Error: Cannot find module")
    tab.expect(tab.page.locator("button.tool").nth(2)).to_be_in_viewport(ratio=0.99)
    tab.server("crashes").locator("summary").click()
    tab.expect(".reason pre").to_contain_text("Cannot find module 'a-package-that-is-missing'")
    tab.expect(tab.page.locator("button.tool").first).to_be_in_viewport()
