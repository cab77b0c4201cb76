import pytest

from shelf.errors import UsageError
from shelf.paths import lesson_folder
from shelf.workbook.evals import ToyHost, load_suite

CASE = '[[case]]\nid = "one"\nask = "Héllo"\n'
GOOD = CASE + "calls = []\n"


@pytest.mark.parametrize("path", sorted(lesson_folder("evals").glob("*.toml")), ids=lambda path: path.stem)
def test_the_courses_files_say_who_labelled_them(path):
    suite = load_suite(path)
    assert suite.labels.startswith("model-labelled")
    assert len(suite.cases) >= (30 if path.name == load_suite().source else 6)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CASE + "cals = []", "case 'one', key 'cals': there is no such key. Did you mean 'calls'?"),
        (CASE, "case 'one', key 'calls': it is missing. Where no tool should be called, write: calls = []"),
        (CASE + 'calls = [{ tool = "a::b", reslt = "" }]', "key 'calls[1].reslt': there is no such key. Did"),
        (CASE + 'calls = [{ tool = "a::b", outcome = "denied" }]', "'ok', 'error' or 'refused'"),
        (CASE + 'calls = ["a::b"]', "key 'calls[1]': it should be a table"),
        (CASE + 'calls = [{ tool = "a::b", arguments = { day = 2027-01-02 } }]', "Put it in quotes"),
        (GOOD + 'may_call = [{ tool = "a::b", times = 2 }]', "key 'may_call[1].times'"),
        (GOOD + 'jar = "3"', "case 'one', key 'jar': it should be a valid integer."),
        (GOOD + "limits = { turn = 3 }", "key 'limits.turn': there is no such key. Did you mean 'turns'?"),
        (GOOD + "search = true", "key 'search': it is a setting of the whole file"),
        (GOOD + GOOD, "case 'one', key 'id': another case has the same id"),
        (GOOD + '[[case]]\nask = "x"\ncalls = []', "case 2, key 'id': it is missing"),
        ('[[case]]\nid = "one"\nask = " "\ncalls = []', "case 'one', key 'ask': it is blank"),
        (GOOD.replace("[[case]]", "[[cases]]"), "key 'cases': there is no such key. Did you mean 'case'?"),
        (GOOD.replace("[[case]]", "[case]"), "double brackets"),
        ("case = []", "key 'case': it is empty"),
        ("threshold = 80\n" + GOOD, "key 'threshold': it should be less than or equal to 1"),
        ("threshold = nan\n" + GOOD, "key 'threshold'"),
        ('rules = [{ then = "maybe" }]\n' + GOOD, 'rule 1: "then" must be'),
        (
            "[toys]\noven = { arg = [] }\n" + GOOD,
            "key 'toys.oven.arg': there is no such key. Did you mean 'args'",
        ),
        ("[toys]\novn = {}\n" + GOOD, "key 'toys.ovn': There is no toy server 'ovn'. Did you mean 'oven'?"),
        (CASE + "calls = [", "is not valid TOML at line 5"),
        pytest.param("#" * 2**20, "is over the limit", id="huge"),
    ],
)
def test_a_fault_is_placed(case_file, text, said):
    path = case_file(text)
    with pytest.raises(UsageError) as raised:
        ToyHost(load_suite(path))
    assert str(raised.value).startswith(str(path))
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("", "starts with the line"),
        ("version = true", "starts with the line"),
        ("version = 2\nnew = 1", "Upgrade"),
    ],
)
def test_the_version_is_checked_first(tmp_path, start, said):
    (tmp_path / "cases.toml").write_text(f"{start}\n{GOOD}", encoding="utf-8")
    with pytest.raises(UsageError, match=said):
        load_suite(tmp_path / "cases.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    text = 'version = 1\n[[case]]\nid = "one"\nask = """Héllo\nagain"""\ncalls = []\n'
    (tmp_path / "cases.txt").write_text(text, encoding=encoding, newline=newline)
    assert load_suite(tmp_path / "cases.txt").cases[0].ask == "Héllo\nagain"


def test_a_cases_limits_replace_only_those_that_it_names(case_file):
    suite = load_suite(case_file("limits = { calls = 5, seconds = 2 }\n" + GOOD + "limits = { calls = 0 }"))
    assert vars(suite.limits_of(suite.cases[0])) == {"turns": 8, "calls": 0, "tokens": None, "seconds": 2}


def test_a_glob_that_picks_no_case_is_an_error():
    with pytest.raises(UsageError, match="Did you mean 'jar-add'"):
        load_suite().only("caesar-*", "jar-ad")
