"""The website, slides and handout. Building them needs the `site` group, so SHELF_OUTSIDE=1 opts in."""

import json
import os
import re
import subprocess
import sys
from urllib.parse import unquote, urldefrag

import pytest
from support.waiting import wait_until

from shelf.toys import toy
from shelf.workbook.course import NOTEBOOKS, PROJECTS
from shelf.workbook.notebooks import PREDICT, visible_cells
from shelf.workbook.stages import STAGES, solution_lines, stages_up_to
from website import ROOT, navigation, pages
from website.__main__ import HANDOUT, RECORD, files_in, main, replace_build
from website.markup import blocks, html
from website.navigation import WHOLE_HOST, core_notebooks

PROJECTOR = {"width": 1024, "height": 768}
PHONE = {"width": 360, "height": 800}
ENTER = "stack.enter_async_context(make_client(entry))"
# For each error on the handout: its first words, and the edit of a right host that causes it.
MISTAKES = {
    "TypeError: Object of type coroutine": ("[await answer_call(", "[answer_call("),
    "AttributeError: 'coroutine'": ("reply = await model", "reply = model"),
    "SyntaxError": ("async def answer_call", "def answer_call"),
    "TypeError: 'ToolUseBlock'": ('block.type == "tool_use"', 'block["type"] == "tool_use"'),
    "AttributeError: 'Tool'": ("tool.input_schema", "tool.inputSchema"),
    "RuntimeError: Client": ("        if question:", "    if True:\n        if question:"),
    "ConnectionClosedError": ('entry.get("args", [])', '["gone.py"]'),
    "400 … unexpected": ('messages.append({"role": "assistant", "content": reply.content})', ""),
    "400 … `tool_use` ids": ("for call in calls]", "for call in calls[:1]]"),
    "400 … String": ("{server_id}__{tool_name}", "{server_id}::{tool_name}"),
    "RuntimeError: Attempted": (f"await {ENTER}", f"(await asyncio.gather({ENTER}))[0]"),
}
each_deck = pytest.mark.parametrize("notebook", core_notebooks(), ids=lambda notebook: notebook.stem)
outside = pytest.mark.skipif(os.environ.get("SHELF_OUTSIDE") != "1", reason="set SHELF_OUTSIDE=1")


def test_a_folder_that_no_build_made_is_refused(tmp_path, monkeypatch):
    (tmp_path / "index.html").write_bytes(b"mine")
    monkeypatch.setattr(sys, "argv", ["website", str(tmp_path)])
    with pytest.raises(SystemExit, match="holds files, and no earlier build"):
        main()
    assert files_in(tmp_path) == {"index.html"} and (tmp_path / "index.html").read_bytes() == b"mine"


def test_a_build_replaces_only_what_the_last_one_wrote(tmp_path):
    for name in ("first/old.html", "second/new.html", "out/photos/class.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    replace_build(tmp_path / "first", tmp_path / "out")
    replace_build(tmp_path / "second", tmp_path / "out")
    assert files_in(tmp_path / "out") == {RECORD, "new.html", "photos/class.png"}


def test_a_link_to_a_file_or_a_folder_leads_to_its_page(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "ROOT", tmp_path)
    for name in ("docs/a.md", "one/README.md", "one/main.py", ".github/ci.yml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    links = "[1](../one#top) [2](../one/main.py) [3](../.github/ci.yml) [4](gone.md) [5](../..)"
    (tmp_path / "docs/a.md").write_text(links, encoding="utf-8")
    text, linked = pages.page(tmp_path / "docs/a.md")
    moved = "[1](../one/index.md#top) [2](../one/main.py.md) [3](../github/ci.yml.md) [4](gone.md) [5](../..)"
    assert text.endswith(moved)
    assert [path.name for path in linked] == ["README.md", "main.py", "ci.yml"]


def test_the_manual_follows_its_own_table_and_leaves_no_page_out(tmp_path, monkeypatch):
    monkeypatch.setattr(navigation, "ROOT", tmp_path)
    (tmp_path / "docs").mkdir()
    for name in "abc":
        (tmp_path / f"docs/{name}.md").touch()
    assert [page.stem for page in navigation.manual()] == ["a", "b", "c"]
    (tmp_path / "docs/README.md").write_text("[C](c.md#top) [F](../f.md) [B](b.md)", encoding="utf-8")
    assert [page.stem for page in navigation.manual()] == ["README", "c", "b", "a"]


def errors_on_the_handout():
    return re.findall(
        r"^\| (`+)(.+?)\1 \|", HANDOUT.read_text(encoding="utf-8").partition("## Errors")[2], re.M
    )


@outside
@pytest.mark.parametrize("error", [error for _, error in errors_on_the_handout()])
def test_each_error_on_the_handout_is_what_its_mistake_prints(error, tmp_path):
    [(right, wrong)] = (edit for words, edit in MISTAKES.items() if error.startswith(words))
    host = "\n".join(line for line, _ in solution_lines(stages_up_to(STAGES["collision"])))
    (tmp_path / "host.py").write_text(host.replace(right, wrong), encoding="utf-8")
    (tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"jar": toy("cookie-jar")}}), encoding="utf-8"
    )
    command = [sys.executable, "-m", "shelf", "model", "--", "python", "host.py", "mcp.json"]
    command.append("Add 3 cookies to the jar and encode 'hello'.")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace")
    assert re.search(".*".join(map(re.escape, error.split(" … "))), done.stderr), done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if os.environ.get("SHELF_OUTSIDE") != "1":
        pytest.skip("set SHELF_OUTSIDE=1 to build the website")
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "website", folder], cwd=ROOT, check=True)
    return folder


@pytest.fixture
def page(site, browser):
    """A page with no network, which must log no error and ask for nothing outside the site's folder."""
    faults = []
    with browser.new_context(offline=True, viewport=PROJECTOR, base_url=f"{site.as_uri()}/") as context:
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda sent: sent.url.startswith(site.as_uri()) or faults.append(sent.url))
        yield context.new_page()
    assert faults == []


def test_every_page_opens_on_a_phone_with_its_answers_folded_and_its_links_whole(site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    places, links = {(site / name).as_uri() for name in files_in(site)}, {}
    for path in site.rglob("*.html"):
        page.goto(url := path.as_uri())
        ids, targets, opened, width = page.evaluate("""() => [
            [...document.querySelectorAll("[id]")].map((element) => element.id),
            [...document.querySelectorAll("a[href]")].map((link) => link.href),
            document.querySelectorAll("details[open]").length,
            document.documentElement.scrollWidth,
        ]""")
        assert opened == 0 and width <= 390, url
        places |= {f"{url}#{id}" for id in ids}
        links |= {unquote(target).removesuffix("#"): url for target in targets if target.startswith("file:")}
    assert any(urldefrag(link).fragment for link in links)
    assert {link: links[link] for link in links.keys() - set(map(unquote, places))} == {}


def test_next_leads_through_the_course_in_order_and_then_the_manual(site):
    path, route = site / "index.html", []
    while link := re.search(r'class="next-page" href="(.*?)"', path.read_text(encoding="utf-8")):
        path = (path.parent / link[1]).resolve()
        route.append(path)
    assert [path.parent.name for path in route if path.parent.name in PROJECTS] == list(PROJECTS)
    assert [path.stem for path in route if path.parent.name == "notebooks"] == NOTEBOOKS
    manual = {path.stem for path in route if path.parent.name == "docs"}
    assert manual == {path.stem.replace("README", "index") for path in ROOT.glob("docs/*.md")}


def test_search_finds_a_lesson_which_has_no_checks_and_whose_code_can_be_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto("index.html")
    page.get_by_placeholder("Search").fill("atbash")
    page.get_by_placeholder("Search").press("Enter")
    page.locator("#search-results").get_by_text("02a · The collision").click()
    page.locator(".highlight", has_text="def flat").get_by_role("button", name="Copy").click()
    start = "def flat(*servers):\n    shelf"
    wait_until(lambda: page.evaluate("navigator.clipboard.readText()").startswith(start))
    assert "assert " not in page.locator("article").text_content()


@pytest.mark.parametrize("lesson", NOTEBOOKS)
def test_a_page_shows_no_answer_to_a_prediction_until_it_is_asked_for(page, lesson):
    page.goto(f"notebooks/{lesson}.html")
    folds = page.locator("details.prediction").all()
    assert len(folds) == (ROOT / f"notebooks/{lesson}.ipynb").read_text(encoding="utf-8").count(PREDICT)
    for fold in folds:
        asked = fold.locator("xpath=preceding-sibling::p[strong='Predict:'][1]")
        below = asked.evaluate("""(element) => {
            const shown = [];
            while ((element = element.nextElementSibling) && !element.matches("section")) {
                if (element.checkVisibility()) shown.push([element.className, element.innerText]);
            }
            return shown;
        }""")
        assert asked.is_visible() and below[-1][0] == "prediction", asked.inner_text()
        assert not any("output" in classes for classes, _ in below), asked.inner_text()
        # The code may name the error that it expects only if the reader has been told it already.
        told = asked.evaluate("(p) => p.previousElementSibling.innerText + p.innerText")
        expected = re.findall(r"fails_with\((\w+)", "".join(text for _, text in below))
        assert [name for name in expected if name not in told] == [], asked.inner_text()
        fold.locator("summary").click()
    assert page.locator("article section > :is(p, div):not(:visible)").count() == 0


def test_a_timeline_is_whole_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("notebooks/02c_settle_all.html")
    page.evaluate("for (const fold of document.querySelectorAll('details')) fold.open = true")
    pictures = page.locator(".output img").all()
    assert pictures
    for picture in pictures:
        box, frame = picture.bounding_box(), picture.locator("xpath=ancestor::div[1]").bounding_box()
        assert box["x"] + box["width"] <= frame["x"] + frame["width"] + 1 <= PHONE["width"]
        scale = box["width"] / picture.evaluate("(image) => image.naturalWidth")
        assert 13 * scale >= 9, "its labels are too small to read"


def test_the_whole_host_is_marked_in_words_and_is_copied_without_its_marks(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("projects/your_own_host/whole_host.py.html")
    marks = {"def to_blocks": "01", "def own_connection": "02", "def applies": "05", "def make_room": "11"}
    for code, number in marks.items():
        line = page.locator(".line", has_text=code)
        assert line.evaluate("(line) => getComputedStyle(line, '::before').content") == f'"{number}"'
    page.get_by_role("radio", name="03 · ").check()
    chosen = "".join(page.locator(".chosen").all_inner_texts())
    assert "def is_hidden" in chosen and "def connect" not in chosen
    page.locator(".marked").get_by_role("button", name="Copy").click()
    wait_until(lambda: page.evaluate("navigator.clipboard.readText()"))
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.splitlines() == WHOLE_HOST.read_text(encoding="utf-8").splitlines()


@each_deck
def test_a_deck_has_every_answer_and_every_definition_whole(page, notebook):
    prose = "\n\n".join(cell["source"] for cell in visible_cells(notebook) if cell["cell_type"] != "code")
    prose = re.sub(r"(?ms)^#+ Side trip.*?(?=^#+ )|^\*\*(Shift\+Enter|Side trip).*?$", "", prose)
    answers = "\n\n".join(re.findall(r"</summary>(.*?)</details>", prose, re.DOTALL))
    wanted = [text for _, text in blocks(prose) if "**" in text]
    wanted += [text for kind, text in blocks(answers) if kind == "paragraph"]
    page.goto(f"slides/{notebook.stem}.html")
    missing = page.evaluate(
        """(wanted) => {
            const words = (markup) => new DOMParser().parseFromString(markup, "text/html").body.textContent;
            const shown = [...document.querySelectorAll("section > div")].map((part) => part.textContent);
            return wanted.map(words).filter((text) => !shown.includes(text));
        }""",
        list(map(html, wanted)),
    )
    assert wanted and missing == []


@each_deck
def test_what_a_slide_speaks_of_is_on_it(page, notebook):
    page.goto(f"slides/{notebook.stem}.html")
    slides = page.evaluate("""() => [...document.querySelectorAll("section")].map((slide) => ({
        parts: [...slide.querySelectorAll(":scope > div")].map((p) => [p.classList[0], p.textContent]),
        hasPicture: slide.querySelector("img") !== null,
    }))""")
    for slide in slides:
        kinds = [kind for kind, _ in slide["parts"]]
        prose = [text for kind, text in slide["parts"] if kind in ("paragraph", "answer")]
        assert "question" in kinds or not {"answer", "solution"} & set(kinds), slide
        assert kinds != ["output"], slide
        assert not (kinds[0] == "paragraph" and re.match(r"(So|Such|That|It)\b", prose[0])), slide
        assert slide["hasPicture"] or not re.search(r"(same|this|the) picture|whisker", " ".join(prose)), (
            slide
        )


@pytest.mark.parametrize("lesson", ["02a_collision", "02c_settle_all", "02d_connect"])
def test_a_deck_says_what_an_exit_stack_is_before_its_code_uses_one(page, lesson):
    page.goto(f"slides/{lesson}.html")
    first = page.locator("section > div", has_text="AsyncExitStack").first
    assert "paragraph" in first.get_attribute("class")


@each_deck
def test_every_slide_fits_a_projector_and_no_answer_comes_with_its_question(page, notebook):
    page.goto(f"slides/{notebook.stem}.html")
    seen, url = set(), None
    while url != (url := page.evaluate("location.href")):
        slide = page.evaluate("""() => {
            const slide = document.querySelector(".current");
            const shown = [...slide.querySelectorAll(":scope > div:not(.waiting)")];
            const texts = (kinds) => shown.filter((e) => e.matches(kinds)).map((e) => e.innerText);
            return {
                fits: slide.scrollHeight <= slide.clientHeight && slide.scrollWidth <= slide.clientWidth,
                smallest: Math.min(...[...slide.querySelectorAll("h2, p, li, pre, td")].map(fontSize)),
                questions: texts(".question"),
                answers: texts(".answer, .solution, .question ~ .output"),
            };
        }""")
        assert slide["fits"] and slide["smallest"] >= 14, url
        assert seen.issuperset(slide["questions"]) or not slide["answers"], url
        seen.update(slide["questions"])
        page.keyboard.press("ArrowRight")
    predictions = notebook.read_text(encoding="utf-8").count("**Predict:**")
    assert sum(question.startswith("Predict:") for question in seen) == predictions


def test_the_keys_step_both_ways_and_the_notes_follow(page):
    page.goto("slides/02a_collision.html")
    with page.expect_popup() as popup:
        page.keyboard.press("n")
    question, answer = (page.locator(f".current .{kind}") for kind in ("question", "answer"))
    for _ in range(20):
        if not question.is_visible():
            page.keyboard.press("Space")
    assert question.inner_text() in popup.value.locator("body").inner_text()
    shown = []
    for key in ("PageDown", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
        shown.append((page.locator(".current .question ~ .output").is_visible(), answer.is_visible()))
    assert shown == [(True, False), (True, True), (True, False)]
    page.reload()
    assert question.is_visible() and not answer.is_visible()


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_handout_is_one_page(page, paper):
    page.goto("handout.html")
    text = page.locator("body").inner_text()
    assert all(words in text for words in ("shelf grade", "shelf solution", "cancel scope"))
    assert page.evaluate("document.body.scrollWidth <= document.body.clientWidth")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
