"""The boards' pages and `--html`: what is public, and what a browser makes of them."""

import importlib.util
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import browser as chromium
import pytest
from contest import BOARD, PAIRS, Contest, measured, passed
from harness import BINARY, BUILD, HONEST, REPOSITORY, open_channel, run, statement_of, wait_for
from stand_in import StandIn
from stubs import worker_grpc

HOME = f"/boards/{BOARD}"
# It leaves an attribute and every element that a template puts text in, and has a word too long for any screen.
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
PAGES = [
    "boards",
    "board",
    "upcoming",
    "closed",
    "problem",
    "entry",
    "rejected",
    "final",
    "missing",
    "eval",
    "compare",
]


@pytest.fixture
def contest(tmp_path):
    with Contest(tmp_path) as contest:
        yield contest


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := chromium.find()):
        pytest.skip("there is no Chromium: install one, or set KERNSEAL_CHROMIUM")
    browser = chromium.Browser(program, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    """Of each of PAGES, which have hostile text wherever someone can put it."""
    folder = tmp_path_factory.mktemp("site")
    with Contest(folder) as contest:
        source = folder / "kernel.cu"
        source.write_text(SOURCE)
        for command, sources in [("eval", [source]), ("compare", [source, source])]:
            arguments = [
                command,
                "vector_add",
                *sources,
                "--nonce",
                HOSTILE[:120],
                "--html",
                folder / f"{command}.html",
            ]
            passed(contest.command("team-a", *arguments, **measured(1.25), feedback=FEEDBACK))

        pack = shutil.copytree(BUILD / "share/kernels/vector_add", folder / "vector_add")
        with (pack / "statement.md").open("a") as statement:
            statement.write(f"\nplain {HOSTILE} `code {HOSTILE}`\n\n    block {HOSTILE}\n")
        passed(contest.admin.run("problem", "push", pack))

        second = StandIn(contest.server, uuid="GPU-2")
        passed(contest.create("--cards", 2, "--title", HOSTILE, name="closed"))
        passed(
            contest.user("team-a").run(
                "board", "nominate", "closed", contest.attempt("team-a", SOURCE).id
            )
        )
        contest.play(**measured(1.2))
        passed(contest.admin.run("board", "close", "closed"))
        contest.play(**measured(1))
        contest.play(second, **measured(1.21))
        final = contest.admin.run("board", "show", "closed", "--json").json["standings"][0][
            "evaluation_ids"
        ][0]

        passed(
            contest.create(
                "--opens", "2999-01-01", name=LONG_NAME, problems=["softmax", "vector_add"]
            )
        )
        passed(contest.create("--title", HOSTILE))
        contest.enter("team-a", **measured(0.8))
        contest.enter("team-a", **measured(1.25, spread=0.05))
        contest.enter(LONG_NAME, **measured(1.3))
        contest.enter("team-b", **REJECTION)
        contest.enter("team-c", **measured(1.9))
        contest.order("disqualify", "team-c", "--reason", HOSTILE)
        runs = {name: standing["evaluation_ids"] for name, standing in contest.standings().items()}
        paths = {
            "boards": "/",
            "board": HOME,
            "upcoming": f"/boards/{LONG_NAME}",
            "closed": "/boards/closed",
            "problem": f"{HOME}/problems/vector_add",
            "entry": f"{HOME}/entries/{runs['team-a'][0]}",
            "rejected": f"{HOME}/entries/{runs['team-b'][0]}",
            "final": f"/boards/closed/entries/{final}",
            "missing": "/boards/%3Cimg%20id=injected%3E",
        }
        files = {command: (folder / f"{command}.html").as_uri() for command in ["eval", "compare"]}
        yield SimpleNamespace(
            contest=contest, **files, **{name: contest.site + path for name, path in paths.items()}
        )


def test_templates_escape_every_value():
    templates = list((REPOSITORY / "server/pages/templates").iterdir())
    assert templates
    assert [
        path.name for path in templates if re.search(r"\{\{\s*[{&=]|<script", path.read_text())
    ] == []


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
        clipped = browser.each(
            ".card:not(.scroll, pre)", "e.scrollWidth > e.clientWidth && e.innerText"
        )
        assert list(filter(None, clipped)) == [], width
    assert browser.requests() == [url]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_readable_in_both_schemes(browser, urls, scheme):
    def luminance(colour):
        channels = [int(value) / 255 for value in re.findall(r"\d+", colour)[:3]]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    browser.resize(1280, scheme)
    for url in [urls.board, urls.rejected]:
        browser.open(url)
        backgrounds = set(
            map(luminance, browser.each("body, .card", "getComputedStyle(e).backgroundColor"))
        )
        assert {background > 0.5 for background in backgrounds} == {scheme == "light"}
        for text in map(luminance, set(browser.each("body *", "getComputedStyle(e).color"))):
            assert min(max(text, back) / min(text, back) for back in backgrounds) >= 4.5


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
    links = set()
    for page in PAGES[:-2]:
        browser.open(getattr(urls, page))
        links.update(browser.each("a", "e.getAttribute('href')"))
    assert {"/", HOME, f"{HOME}/export.json", f"{HOME}/problems/vector_add"} < links
    assert [
        link for link in links if not link.startswith("/") or urls.contest.get(link)[0] != 200
    ] == []


@pytest.mark.parametrize("width", [1280, 360])
def test_board_draws_its_figures_where_its_axis_says(browser, urls, width):
    browser.resize(width)
    browser.open(urls.board)
    assert browser.each("#standings .entrant b") == [LONG_NAME, "team-a"]
    assert browser.each("#standings .score b") == ["1.287×", "1.190×"]
    assert browser.each("#standings .entrant", "e.innerText.includes('too close to call')") == [
        True,
        False,
    ]
    assert browser.each("#standings .attempts") == ["1 of 10", "2 of 10"]
    assert browser.each("#unranked .note") == [
        "WRONG_ANSWER on vector_add",
        "disqualified: " + HOSTILE,
    ]

    def values(selector, edge):
        ticks = browser.each(
            "#standings .axis span", "[parseFloat(e.innerText), e.getBoundingClientRect().toJSON()]"
        )
        (low, start), *_, (high, end) = [
            (value, box["left"] + box["width"] / 2) for value, box in ticks
        ]
        places = browser.each("#standings td " + selector, f"e.getBoundingClientRect().{edge}")
        return pytest.approx(
            [low + (high - low) * (place - start) / (end - start) for place in places], abs=0.005
        )

    assert values(".baseline", "left") == [1, 1]
    assert values(".light", "left") == [2, 2]
    assert values(".interval", "left") == [1.3 / 1.01, 1.25 / 1.05]
    assert values(".interval", "right") == [1.3 * 1.01, 1.25 * 1.05]


def test_progress_rises_and_leaves_out_the_disqualified(browser, urls):
    browser.resize(1280)
    browser.open(urls.board)
    assert [title.split(":")[0] for title in browser.each(".point", "e.title")] == [
        "team-a",
        "team-a",
        LONG_NAME,
    ]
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
    places = browser.each(
        ".strip", "[...e.querySelectorAll('circle')].map(c => c.getBoundingClientRect().left)"
    )
    baseline, submission = places
    assert len(baseline) == len(submission) == PAIRS
    assert min(submission) < max(submission) < min(baseline)
    assert browser.each(".meter i", "e.offsetWidth / e.parentNode.offsetWidth") == pytest.approx(
        [0.25, 0.5], abs=0.01
    )
    [receipt] = browser.each(".envelope", "e.textContent")
    key = write("key.pem", urls.contest.server.run("key").out)
    passed(run("verify", write("receipt.json", receipt), "--key", key))

    browser.open(urls.rejected)
    assert "c[3]" in browser.each("#failure")[0]
    assert (len(browser.each(".error.failed")), browser.each(".strip, .result")) == (1, [])
    browser.open(urls.final)
    assert browser.each("#cards code, #cards b, .result > b") == [
        "1.100×",
        "GPU-1",
        "1.000×",
        "GPU-2",
        "1.210×",
    ]


def test_verdict_in_a_file_links_nowhere(browser, urls):
    browser.open(urls.eval)
    assert (browser.each("a"), browser.each("#sources summary")) == ([], ["kernel.cu"])
    browser.open(urls.compare)
    assert (browser.each("a"), browser.each("#sources summary")) == (
        [],
        ["new/kernel.cu", "old/kernel.cu"],
    )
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


def test_site_is_read_only_and_forbids_scripts(contest):
    status, text, headers = contest.get("/")
    assert (status, headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert "no boards yet" in text
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert contest.get("/", "DELETE")[0] == 405
    for path in ["/boards", HOME, "/signing-key.pem", "/boards/../signing-key.pem", "/boards/%00"]:
        assert contest.get(path)[0] == 404


def test_problem_is_public_once_its_board_opens(contest):
    passed(contest.create("--opens", "2999-01-01", name="later"))
    passed(contest.create())
    paths = [
        "/boards/later/problems/vector_add",
        f"{HOME}/problems/softmax",
        f"{HOME}/problems/vector_add",
    ]
    assert [contest.get(path)[0] for path in paths] == [404, 404, 200]


def test_only_entries_are_public_their_sources_after_closing_and_feedback_never(contest):
    passed(contest.create())
    passed(contest.create(name="other", problems=["softmax"]))
    feedback = {
        "message": "private-feedback",
        "compiler_log": "private-feedback",
        "output": "private-feedback",
    }
    spare = contest.attempt("team-a", "// private-spare\n" + HONEST)
    entry = contest.enter(
        "team-a", "// entered-source\n" + HONEST, **measured(1.2), feedback=feedback
    )

    def everything():
        [run] = contest.standings()["team-a"]["evaluation_ids"]
        for path in [
            f"{HOME}/entries/{spare.id}",
            f"{HOME}/entries/{entry.id}",
            f"/boards/other/entries/{run}",
        ]:
            assert contest.get(path)[0] == contest.get(path + "/receipt.json")[0] == 404
        rests = [
            "",
            "/standings.csv",
            "/standings.json",
            f"/entries/{run}",
            f"/entries/{run}/receipt.json",
        ]
        replies = [contest.get(HOME + rest) for rest in [*rests, "/export.json"]]
        assert {reply[0] for reply in replies} == {200}
        record = statement_of(replies[-1][1])["predicate"]
        statements = [statement_of(receipt) for receipt in record["receipts"]]
        assert spare.id not in json.dumps(statements)
        return json.dumps([[reply[1] for reply in replies], record, statements])

    public = everything()
    assert "entered-source" not in public
    assert "private-" not in public
    contest.order("close")
    contest.play(**measured(1.2), feedback=feedback)
    public = everything()
    assert "entered-source" in public
    assert "private-" not in public


def test_downloads_are_what_the_commands_print(urls, write):
    contest = urls.contest
    assert (
        contest.get(f"{HOME}/standings.csv")[1].splitlines()
        == contest.order("show", "--csv").out.splitlines()
    )
    assert (
        json.loads(contest.get(f"{HOME}/standings.json")[1])["standings"]
        == contest.record()["standings"]
    )
    export = write("export.json", contest.get(f"{HOME}/export.json")[1])
    passed(run("board", "audit", export, "--key", write("key.pem", contest.server.run("key").out)))


def test_page_follows_its_board(contest):
    passed(contest.create())
    assert "No entry ranks yet" in contest.get(HOME)[1]
    contest.enter("team-a", **measured(1.2))
    wait_for(lambda: "1.188×" in contest.get(HOME)[1], "the page to show the entry")


def test_benchmark_fills_a_board_with_the_shipped_solutions():
    specification = importlib.util.spec_from_file_location(
        "fill_board", REPOSITORY / "tests/bench/board.py"
    )
    script = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(script)
    names = [
        "starter",
        *sorted(path.stem for path in BUILD.glob("share/kernels/vector_add/solutions/*.cu")),
    ]
    with (
        ThreadPoolExecutor(1) as pool,
        script.serve(BINARY, "--no-workers", "--drain", "0") as site,
        open_channel(site.address) as channel,
    ):
        server = SimpleNamespace(worker_api=worker_grpc.WorkerServiceStub(channel))
        gpu = StandIn(server, token=site.token("gpu", "worker"))
        page = pool.submit(script.fill, site, "vector_add", "NVIDIA", 100)
        for _ in range(3 * len(names)):
            job = gpu.lease()
            assert not page.done()
            gpu.finish(job, **measured(1.5 if job.thorough else 1.2))
        text = page.result().decode()
    assert text.count("<b>1.485×</b>") == len(names)
    assert [name for name in names if f"<b>{name}</b>" not in text] == []
