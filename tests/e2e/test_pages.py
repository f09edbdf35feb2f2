"""The boards' pages and those of `--html`, as a browser shows them."""

import json
import re
import shutil
from types import SimpleNamespace

import browser as chromium
import pytest
from contest import BOARD, PAIRS, Contest, measured, passed
from harness import BUILD, HONEST, REPOSITORY, run
from stand_in import StandIn

HOME = f"/boards/{BOARD}"
# It leaves an attribute and every element that a template puts text in, and has a word too long
# for any screen.
HOSTILE = (
    "\"'></title></style></code></pre><img id=injected src=/injected onerror=window.injected=1>"
    "<script>window.injected=1</script>{{board}}&lt;" + "W" * 200
)
LONG_NAME = "W" * 64
FEEDBACK = {
    "message": "message " + HOSTILE,
    "file": HOSTILE,
    "compiler_log": "log " + HOSTILE,
    "output": "output " + HOSTILE,
    "ptx": "ptx " + HOSTILE,
    "kernels": [{"name": "kernel " + HOSTILE, "registers": 32}],
    "step_times": [{"case_name": "large", "name": "step " + HOSTILE, "time_us": 1, "share": 1}],
}
SOURCE = f"// source {HOSTILE}\n{HONEST}"
REJECTION = {
    "outcome": "WRONG_ANSWER",
    "failure": {
        "case_name": "seven",
        "evidence": {"tensor": "c", "check": "element", "index": [3], "value": 1.5},
    },
    "cases": [{"name": "seven", "launches": 1, "error_share": 1e9}, {"name": "large"}],
}
SITE_PAGES = [
    "boards",
    "board",
    "upcoming",
    "closed",
    "matches",
    "problem",
    "entry",
    "rejected",
    "final",
    "missing",
]
# These are files that --html writes.
FILE_PAGES = ["eval", "compare"]
PAGES = SITE_PAGES + FILE_PAGES
# The least that WCAG's level AA allows for text.
LEAST_CONTRAST = 4.5


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = chromium.find()
    if not program:
        pytest.skip("there is no Chromium: install one, or set KERNSEAL_CHROMIUM")

    browser = chromium.Browser(program, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


def write_verdict_files(contest):
    """Returns the URL of each of FILE_PAGES."""
    source = contest.folder / "kernel.cu"
    source.write_text(SOURCE)

    urls = {}
    for command, sources in [("eval", [source]), ("compare", [source, source])]:
        file = contest.folder / f"{command}.html"
        arguments = [command, "vector_add", *sources, "--nonce", HOSTILE[:120], "--html", file]
        passed(contest.command("team-a", *arguments, **measured(1.25), feedback=FEEDBACK))
        urls[command] = file.as_uri()
    return urls


def push_hostile_statement(contest):
    pack = shutil.copytree(BUILD / "share/kernels/vector_add", contest.folder / "vector_add")
    with (pack / "statement.md").open("a") as statement:
        statement.write(f"\nplain {HOSTILE} `code {HOSTILE}`\n\n    block {HOSTILE}\n")
    passed(contest.admin.run("problem", "push", pack))


def play_closed_board(contest):
    """Plays the board "closed" to its end on two cards. Returns the id of its one final."""
    second = StandIn(contest.server, uuid="GPU-2")
    passed(contest.create("--cards", 2, "--title", HOSTILE, name="closed"))

    attempt = contest.attempt("team-a", SOURCE)
    passed(contest.user("team-a").run("board", "nominate", "closed", attempt.id))
    contest.play(**measured(1.2))

    passed(contest.admin.run("board", "close", "closed"))
    contest.play(**measured(1))
    contest.play(second, **measured(1.21))

    record = contest.admin.run("board", "show", "closed", "--json").json
    return record["standings"][0]["evaluation_ids"][0]


def play_board_with_a_match(contest):
    passed(contest.create("--head-to-head", name="matches"))
    entrants = ["team-a", LONG_NAME]
    for entrant in entrants:
        attempt = contest.attempt(entrant, f"// {entrant}\n{HONEST}")
        passed(contest.user(entrant).run("board", "nominate", "matches", attempt.id))
        contest.play(**measured(1.2))

    passed(contest.admin.run("board", "close", "matches"))
    for _ in entrants:
        contest.play(**measured(1.2))
    contest.play(old_settings=True, **measured(1))


def play_open_board(contest):
    """Gives BOARD an entry of each kind. Returns the ids of the runs that count, by entrant."""
    passed(contest.create("--title", HOSTILE))

    contest.enter("team-a", **measured(0.8))
    contest.enter("team-a", **measured(1.25, spread=0.05))
    contest.enter(LONG_NAME, **measured(1.3))
    contest.enter("team-b", **REJECTION)
    contest.enter("team-c", **measured(1.9))
    contest.order("disqualify", "team-c", "--reason", HOSTILE)

    return {name: standing["evaluation_ids"] for name, standing in contest.standings().items()}


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    """Of each of PAGES, which have hostile text wherever someone can put it."""
    with Contest(tmp_path_factory.mktemp("site")) as contest:
        file_urls = write_verdict_files(contest)
        push_hostile_statement(contest)
        final = play_closed_board(contest)
        play_board_with_a_match(contest)
        problems = ["softmax", "vector_add"]
        passed(contest.create("--opens", "2999-01-01", name=LONG_NAME, problems=problems))
        runs = play_open_board(contest)

        paths = {
            "boards": "/",
            "board": HOME,
            "upcoming": f"/boards/{LONG_NAME}",
            "closed": "/boards/closed",
            "matches": "/boards/matches",
            "problem": f"{HOME}/problems/vector_add",
            "entry": f"{HOME}/entries/{runs['team-a'][0]}",
            "rejected": f"{HOME}/entries/{runs['team-b'][0]}",
            "final": f"/boards/closed/entries/{final}",
            "missing": "/boards/%3Cimg%20id=injected%3E",
        }
        site_urls = {name: contest.site + path for name, path in paths.items()}
        yield SimpleNamespace(contest=contest, **file_urls, **site_urls)


def test_templates_escape_every_value():
    templates = list((REPOSITORY / "server/pages/templates").iterdir())
    assert templates

    # A script, or a Mustache tag that does not escape or that changes the delimiters.
    unsafe = re.compile(r"\{\{\s*[{&=]|<script")
    assert [path.name for path in templates if unsafe.search(path.read_text())] == []


@pytest.mark.parametrize("page", PAGES)
def test_page_fits_the_screen_and_loads_and_runs_nothing(browser, urls, page):
    url = getattr(urls, page)
    browser.open(url)
    browser.each("details", "e.open = true")

    assert len(browser.each("h1")) == 1
    assert browser.each("script, img, #injected") == []
    assert browser.evaluate("window.injected") is None

    for width in [1280, 768, 360]:
        browser.resize(width)
        assert browser.evaluate("document.documentElement.scrollWidth") == width

        # A card hides what overflows it, unless it is meant to scroll.
        text_if_clipped = "e.scrollWidth > e.clientWidth && e.innerText"
        clipped = browser.each(".card:not(.scroll, pre)", text_if_clipped)
        assert list(filter(None, clipped)) == [], width

    assert browser.requests() == [url]


def linear(channel):
    """Undoes the gamma of sRGB, for a channel from 0 to 1."""
    if channel <= 0.04045:
        return channel / 12.92
    return ((channel + 0.055) / 1.055) ** 2.4


def luminance(colour):
    """Of a CSS rgb(), with WCAG's 0.05 for flare added, so that a ratio of two is a contrast."""
    channels = re.findall(r"\d+", colour)[:3]
    red, green, blue = (linear(int(channel) / 255) for channel in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


def contrast(one, other):
    return max(one, other) / min(one, other)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_readable_in_both_schemes(browser, urls, scheme):
    def luminances(selector, style):
        colours = browser.each(selector, f"getComputedStyle(e).{style}")
        return {luminance(colour) for colour in colours}

    browser.resize(1280, scheme)
    for url in [urls.board, urls.rejected]:
        browser.open(url)

        backgrounds = luminances("body, .card", "backgroundColor")
        assert {background > 0.5 for background in backgrounds} == {scheme == "light"}

        for text in luminances("body *", "color"):
            worst = min(contrast(text, background) for background in backgrounds)
            assert worst >= LEAST_CONTRAST


def test_hostile_text_is_shown_as_it_was_written(browser, urls):
    browser.open(urls.board)
    assert browser.each("h1") == browser.each("#history q") == [HOSTILE]
    assert browser.evaluate("document.title").startswith(HOSTILE)

    browser.open(urls.problem)
    assert browser.each(".statement")[0].count(HOSTILE) == 3

    browser.open(urls.final)
    assert browser.each("#sources pre", "e.textContent") == [SOURCE]

    browser.open(urls.eval)
    text = browser.evaluate("document.body.textContent")
    for part in ["message", "log", "output", "ptx", "kernel", "step", "source"]:
        assert f"{part} {HOSTILE}" in text


def test_every_link_leads_to_a_page_of_the_site(browser, urls):
    def leads_to_a_page(link):
        return link.startswith("/") and urls.contest.get(link)[0] == 200

    links = set()
    for page in SITE_PAGES:
        browser.open(getattr(urls, page))
        links.update(browser.each("a", "e.getAttribute('href')"))

    assert {"/", HOME, f"{HOME}/export.json", f"{HOME}/problems/vector_add"} < links
    assert [link for link in links if not leads_to_a_page(link)] == []


def read_off_the_axis(browser, selector, edge):
    """The speedup at which this edge of each of these marks is drawn, as near as can be told."""
    speedups = browser.each("#standings .axis span", "parseFloat(e.innerText)")
    boxes = browser.each("#standings .axis span", "e.getBoundingClientRect().toJSON()")
    low, *_, high = speedups
    start, *_, end = [box["left"] + box["width"] / 2 for box in boxes]

    places = browser.each("#standings td " + selector, f"e.getBoundingClientRect().{edge}")
    values = [low + (high - low) * (place - start) / (end - start) for place in places]
    return pytest.approx(values, abs=0.005)


@pytest.mark.parametrize("width", [1280, 360])
def test_board_draws_its_figures_where_its_axis_says(browser, urls, width):
    browser.resize(width)
    browser.open(urls.board)

    assert browser.each("#standings .entrant b") == [LONG_NAME, "team-a"]
    assert browser.each("#standings .score b") == ["1.287×", "1.190×"]
    too_close = browser.each("#standings .entrant", "e.innerText.includes('too close to call')")
    assert too_close == [True, False]
    assert browser.each("#standings .attempts") == ["1 of 10", "2 of 10"]
    notes = browser.each("#unranked .note")
    assert notes == ["WRONG_ANSWER on vector_add", "disqualified: " + HOSTILE]

    assert read_off_the_axis(browser, ".baseline", "left") == [1, 1]
    assert read_off_the_axis(browser, ".light", "left") == [2, 2]
    assert read_off_the_axis(browser, ".interval", "left") == [1.3 / 1.01, 1.25 / 1.05]
    assert read_off_the_axis(browser, ".interval", "right") == [1.3 * 1.01, 1.25 * 1.05]


def test_progress_rises_and_leaves_out_the_disqualified(browser, urls):
    browser.resize(1280)
    browser.open(urls.board)

    entrants = [title.split(":")[0] for title in browser.each(".point", "e.title")]
    assert entrants == ["team-a", "team-a", LONG_NAME]

    heights = browser.each(".point", "e.getBoundingClientRect().top + e.offsetHeight / 2")
    [light] = browser.each(".level.light", "e.getBoundingClientRect().top")
    assert heights[0] > heights[1] > heights[2] > light

    [line] = browser.each(".progress path", "e.getBoundingClientRect().toJSON()")
    assert [line["bottom"], line["top"]] == pytest.approx([heights[0], heights[2]], abs=2)


def test_long_history_unfolds(browser, urls):
    browser.open(urls.board)
    assert sum(browser.each("#history li", "e.offsetHeight > 0")) == 8

    browser.each("#history summary", "e.click()")
    assert browser.each("#history li", "e.offsetHeight > 0") == [True] * 11


def test_verdict_shows_samples_errors_and_its_receipt(browser, urls, write):
    browser.resize(1280)
    browser.open(urls.entry)
    assert browser.each("#outcome, .result > b") == ["SCORED", "1.250×"]

    sample_places = "[...e.querySelectorAll('circle')].map(c => c.getBoundingClientRect().left)"
    baseline, submission = browser.each(".strip", sample_places)
    assert len(baseline) == len(submission) == PAIRS
    assert min(submission) < max(submission) < min(baseline)

    error_shares = browser.each(".meter i", "e.offsetWidth / e.parentNode.offsetWidth")
    assert error_shares == pytest.approx([0.25, 0.5], abs=0.01)

    [receipt] = browser.each(".envelope", "e.textContent")
    key = write("key.pem", urls.contest.server.run("key").out)
    passed(run("verify", write("receipt.json", receipt), "--key", key))

    browser.open(urls.rejected)
    assert "c[3]" in browser.each("#failure")[0]
    assert len(browser.each(".error.failed")) == 1
    assert browser.each(".strip, .result") == []

    browser.open(urls.final)
    figures = browser.each("#cards code, #cards b, .result > b")
    assert figures == ["1.100×", "GPU-1", "1.000×", "GPU-2", "1.210×"]


def test_verdict_in_a_file_links_nowhere(browser, urls):
    browser.open(urls.eval)
    assert browser.each("a") == []
    assert browser.each("#sources summary") == ["kernel.cu"]

    browser.open(urls.compare)
    assert browser.each("a") == []
    assert browser.each("#sources summary") == ["new/kernel.cu", "old/kernel.cu"]
    assert browser.each(".strips small") == ["old", "new"]


def test_problem_shows_what_a_submitter_needs(browser, urls):
    browser.open(urls.problem)

    [text] = browser.each("main")
    for part in [
        "Vector addition in fp32",
        "c[i] = a[i] + b[i]",
        "f32[n]",
        "n=33554432",
        "__global__",
    ]:
        assert part in text
    assert len(browser.each(".tag.scored")) == 2


def test_downloads_are_what_the_commands_print(urls, write):
    contest = urls.contest

    _, as_csv, _ = contest.get(f"{HOME}/standings.csv")
    assert as_csv.splitlines() == contest.order("show", "--csv").out.splitlines()

    _, as_json, _ = contest.get(f"{HOME}/standings.json")
    assert json.loads(as_json)["standings"] == contest.record()["standings"]

    _, export, _ = contest.get(f"{HOME}/export.json")
    key = write("key.pem", contest.server.run("key").out)
    passed(run("board", "audit", write("export.json", export), "--key", key))
