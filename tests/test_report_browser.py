"""The report as a reader meets it: on a desk, a phone and paper in Chromium, and its numbers in Firefox."""

import re
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import firefox
import numpy as np
import pandas as pd
import pytest

import hdinfer as hd

QUIET = "gpu quic background-networking component-update sync"
ODD_NAMES = ["<script>", "</script><img src=x onerror=alert(1)>", "<!--<script>", "$title ${x} a|b, 基因"]
VIEWS = {
    "desktop": (1280, 800),
    "phone": (390, 844),
    "print": (688, 1016),
}  # the last is A4 within its margins
FIRST_SCREEN = {
    "linear": ["response", "goes with higher response", "belongs to g"],
    "binary": ["leukaemia: AML against ALL", "is higher in AML than in ALL", "per standard deviation"],
    "survival": ["Survival (months, died)", "goes with shorter survival", "hazard ratio"],
    "genotype": ["HDL", "copies of allele T", "per copy of the allele", "It lies at 1:"],
    "nothing": ["noise", "no evidence", "None can be named", "does not show that there is no effect"],
}
FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")


def simulate(kind):
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.standard_normal((200, 300))).add_prefix("g")
    noise = rng.standard_normal(200)
    if kind == "linear":
        X["g1"] = X.g0 + 0.03 * X.g1
        return hd.mnr(X, (X.g0 - 0.6 * X.g50 + noise).rename("response"), covariates={"age": rng.random(200)})
    if kind == "binary":
        y = (X.g0 + 0.5 * noise > 0).map({True: "AML", False: "ALL"}).rename("leukaemia")
        return hd.mnr(500 * X, y)
    if kind == "survival":
        months = pd.Series(rng.exponential(24 * np.exp(-0.8 * X.g0)), name="months")
        fit = hd.mnr(X, (months.clip(upper=60), (months < 60).rename("died")))
        fit.groups(
            {f"REACTOME_SIGNALLING_BY_THE_RECEPTOR_TYROSINE_KINASE_{k}": X.columns[k::25] for k in range(25)}
        )
        return fit
    if kind == "genotype":
        calls = pd.DataFrame(rng.binomial(2, 0.3, X.shape)).add_prefix("rs1347")
        calls.iloc[:, 1:14] = calls.iloc[:, [0] * 13].to_numpy()
        place = np.arange(300)
        known = {
            "chromosome": 1 + place // 15,
            "position": 10**7 * (1 + place % 15),
            "allele": "T",
            "symbol": "Apoa2",
        }
        prepared = hd.prepare(calls, annotation=pd.DataFrame(known, calls.columns))
        return hd.mnr(prepared, (calls.iloc[:, 0] + noise).rename("HDL"))
    return hd.mnr(X, pd.Series(noise, name="noise"))


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder, fits = tmp_path_factory.mktemp("reports"), {kind: simulate(kind) for kind in FIRST_SCREEN}
    for kind, fit in fits.items():
        fit.report(folder / f"{kind}.html")
    return {kind: (fit, (folder / f"{kind}.html").as_uri()) for kind, fit in fits.items()}


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("there is no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET.split())]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        tab = browser.new_page(offline=True)
        tab.set_default_timeout(10_000)
        tab.problems = []
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            tab.on(event, lambda problem: tab.problems.append(problem))
        tab.on("request", lambda r: r.is_navigation_request() or tab.problems.append(r))
        yield tab
        browser.close()


@pytest.fixture
def page(tab):
    """It must end without errors, dialogs, or requests for anything but the file."""
    view(tab, "desktop")
    tab.problems.clear()
    tab.goto("about:blank")
    yield tab
    assert tab.problems == []


@pytest.fixture(scope="module")
def firefox_tab(tmp_path_factory):
    with firefox.open_page(tmp_path_factory.mktemp("downloads")) as tab:
        yield tab


@pytest.fixture(params=["page", "firefox_tab"], ids=["chromium", "firefox"])
def either(request):
    """A page in each browser."""
    page = request.getfixturevalue(request.param)
    page.set_viewport_size(size("desktop"))
    yield page
    assert page.problems == []


def size(name):
    return dict(zip(("width", "height"), VIEWS[name], strict=True))


def texts(page, selector):
    return page.evaluate("(css) => [...document.querySelectorAll(css)].map((e) => e.textContent)", selector)


def text(page, selector):
    return texts(page, selector)[0]


def assert_legible(page):
    for name in ("desktop", "phone"):
        page.set_viewport_size(size(name))
        assert page.evaluate(FAULTS) == [], name


def view(page, name):
    page.set_viewport_size(size(name))
    page.emulate_media(media="print" if name == "print" else "screen")


def names(page):
    return texts(page, "#features tbody th")


def saved(page, link):
    with page.expect_download() as download:
        page.click(link)
    return download.value.path()


def assert_rounded_once(cells, values):
    """Each text lies within half a unit of its last significant digit from the exact value."""
    for text, value in zip(cells, values, strict=True):
        if np.isnan(value):
            assert text == ""
            continue
        shown = Decimal(text)
        last = max(
            shown.as_tuple().exponent,
            shown.adjusted() - 2 if text.endswith("0") and "." not in text else -999,
        )
        assert abs(shown - Decimal(value)) <= Decimal(10) ** min(last, shown.adjusted() - 1) / 2, (
            text,
            value,
        )


@pytest.mark.parametrize("kind", FIRST_SCREEN)
def test_the_answer_comes_first_and_everything_is_legible(page, studies, kind):
    fit, address = studies[kind]
    page.goto(address)
    assert page.title() == page.text_content("h1") == FIRST_SCREEN[kind][0]
    assert [words for words in FIRST_SCREEN[kind] if words not in page.text_content("header")] == []
    leads = fit.signals()["lead"].tolist()
    assert bool(leads) == (kind != "nothing")
    assert page.locator("#signals figure").count() == len(leads)
    for name, (_, height) in VIEWS.items():
        view(page, name)
        assert page.evaluate(FAULTS) == [], name
        finding = page.locator("#answer li" if leads else "#answer p").first.bounding_box()
        assert finding["y"] + finding["height"] < height
        for plot in ("marginal", "conditional", "volcano"):
            labels = " ".join(page.locator(f"#{plot} svg:visible .name").all_text_contents())
            assert all(("Apoa2" if kind == "genotype" else lead) in labels for lead in leads)
        assert page.locator("#features tbody tr").last.locator("td.number:visible").count() == 5


@pytest.mark.parametrize("kind", FIRST_SCREEN)
def test_every_number_is_the_results_rounded_once(either, studies, kind):
    fit, address = studies[kind]
    either.goto(address)
    shown = pd.read_csv(saved(either, "#features .controls a"), dtype=str, keep_default_na=False, index_col=0)
    assert shown.index[:20].tolist() == names(either)
    first = re.findall(
        r"[-\d.e+]+",
        " ".join(texts(either, "#features tbody tr:first-child :is(.interval, .number)")),
    )
    assert first == [cell for cell in shown.filter(regex="^(Given|Alone)").iloc[0] if cell]
    sd = pd.Series(fit.study.features.feature_scale, fit.table.index)
    scale = np.exp if kind in ("binary", "survival") else np.asarray
    step = sd if kind == "binary" else 1
    for group, table in (("Given all others", fit.table), ("Alone", fit.marginal(mixed=kind == "genotype"))):
        own = shown.filter(like=f"{group}: ").loc[table.index]
        for place, column in enumerate(["estimate", "ci_low", "ci_high"]):
            assert_rounded_once(own.iloc[:, place], scale(table[column] * step))
        for title, column in (("p", "p_value"), ("q", "q_value")):
            assert_rounded_once(own[f"{group}: {title}"], table[column])
    assert_rounded_once(shown["Given all others: Holm p"][fit.table.index], fit.table["p_holm"])

    answer, overall = text(either, "#answer"), fit.overall()
    assert_rounded_once([re.search(r"p = (\S+)\)", answer)[1]], [overall.p_value])
    for number, signal in enumerate(fit.signals().itertuples(), 1):
        effect = np.array([signal.estimate, signal.ci_low, signal.ci_high])
        headline = texts(either, "#answer li")[number - 1]
        found = re.search(
            r"is (\S+) per .*95% interval (\S+) to (\S+); adjusted p = (\S+)\)", headline
        ).groups()
        assert_rounded_once(
            found, [*scale(effect * (sd[signal.lead] if kind == "binary" else 1)), signal.p_adjusted]
        )
        card = text(either, f"#signal-{number}")
        found = re.search(r"deviation(\S+) 95% interval (\S+) to (\S+?)Standard", card).groups()
        assert_rounded_once(found, scale(effect * sd[signal.lead]))
        members = texts(either, f"#signal-{number} tbody th")
        shares = texts(either, f"#signal-{number} td[data-label^=Share]")
        assert sorted(members) == sorted(signal.features)
        exact = dict(zip(signal.features, signal.shares, strict=True))
        assert shares == [f"{exact[name]:.0%}" for name in members if len(members) > 1]
    assert_legible(either)


def test_a_member_that_its_twin_hides_is_marked_with_the_reason(page, studies):
    fit, address = studies["linear"]
    page.goto(address)
    assert (fit.table["p_holm"][["g0", "g1"]] > 0.05).all()
    assert page.locator("#features .member th").all_text_contents() == names(page)[:3]
    for twin in ("g0", "g1"):
        note = page.text_content(f"#features tr:has(th span:text-is('{twin}')) + .note")
        assert re.match(r"In signal 1\. .*close correlates fixed", note)
    assert "does not count against the signal" in page.text_content("#signal-1")
    assert re.search("g[01] or g[01]", page.text_content("#conditional .broad"))


def test_ratios_are_labelled_and_groups_have_a_plot_and_a_table(page, studies):
    fit, address = studies["survival"]
    page.goto(address)
    assert page.text_content("#features thead").count("Hazard ratio per unit [95% interval]") == 2
    assert page.text_content("#groups .count") == "Rows 1 to 20 of 25"
    assert "The leading 10 of 25 sets" in page.text_content("#group-tests figcaption")
    shown = pd.read_csv(saved(page, "#groups .controls a"), dtype=str, index_col=0).loc[
        fit.given_groups.index
    ]
    for title, column in (("Related: q", "q_marginal"), ("Adds something: Holm p", "p_holm")):
        assert_rounded_once(shown[title], fit.given_groups[column])
    assert saved(page, "#outcome-1 a").read_text().startswith('<svg xmlns="http://www.w3.org/2000/svg"')


def test_the_annotation_reaches_the_signal_the_table_and_the_plot(page, studies):
    page.goto(studies["genotype"][1])
    for part in ("#signal-1 tbody tr", "#features tbody tr"):
        assert page.locator(part).first.locator("td").all_text_contents()[:3] == ["Apoa2", "1:10000000", "T"]
    assert "1234567891011121314151617181920" in page.text_content("#marginal .broad")
    assert "Copies of T" in page.text_content("#outcome-1")


def test_paper_has_the_closed_parts_and_whole_numbers(page, studies, tmp_path):
    if shutil.which("pdftotext") is None:
        pytest.skip("there is no pdftotext on PATH")
    page.goto(studies["genotype"][1])
    page.emulate_media(media="null")
    last = page.locator("#features td.number").last.text_content()
    assert page.locator("#signal-1 tbody th:visible").count() == 10
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    done = subprocess.run(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], capture_output=True, check=True
    )
    signals, _, table = done.stdout.decode().partition("All features")
    assert len(set(re.findall(r"rs1347\d+(?= +Apoa2)", signals))) == 14
    assert re.search(rf" {last}\n", table)
    assert "Rows 1 to 20 of 300. The HTML file has the other rows." in table


def test_several_genes_can_be_searched_and_back_keeps_the_box_and_the_table_together(page, studies):
    page.goto(studies["nothing"][1])
    page.fill("#features input", "G12, g7 g299;TP53")
    assert sorted(names(page)) == ["g12", "g299", "g7"]
    assert page.text_content("#features .count") == "Rows 1 to 3 of 3. Not found: tp53"
    page.goto(studies["linear"][1])
    page.go_back()
    assert page.input_value("#features input") == "G12, g7 g299;TP53"
    assert sorted(names(page)) == ["g12", "g299", "g7"]


def test_members_and_places_can_be_searched(either, studies):
    either.goto(studies["survival"][1])
    either.fill("#groups input", "g299")
    assert [name[-3:] for name in texts(either, "#groups tbody th")] == ["_24"]
    either.goto(studies["genotype"][1])
    for query, places in {
        "chr2": range(15, 30),
        "2:10000000": [15],
        "chr2:20,000,000-30000000": [16, 17],
    }.items():
        either.fill("#features input", query)
        assert {*names(either)} == {f"rs1347{j}" for j in places}
    assert re.match(r'<svg[^>]* width="\d+" height="\d+"', saved(either, "figcaption a").read_text())


def test_several_classes_have_one_table_and_the_numbers_of_the_files(either, tmp_path):
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.standard_normal((240, 60))).add_prefix("g"), np.resize([*"abc"], 240)
    X["g0"], X["g1"] = X.g0 + 1.5 * (y == "a"), 1.0 * (rng.random(240) < 0.05 + 0.85 * (y == "c"))
    fit = hd.mnr(X, y)
    fit.groups({f"set{k}": X.columns[k : k + 2] for k in range(20)})
    fit.report(tmp_path / "r.html")
    either.goto((tmp_path / "r.html").as_uri())
    assert fit.signals()["class"][0] == "c"
    for number, (level, lead) in enumerate(fit.signals()[["class", "lead"]].to_numpy(), 1):
        card = text(either, f"#class-{'abc'.index(level) + 1} #signal-{number} h3")
        assert card == f"Signal {number} {lead}"
    assert "carriers against non-carriers" in text(either, "#signal-1")
    assert "g1 is more common in c than in the rest" in text(either, "#answer")
    assert "adjusted for 180 tests" in text(either, "#methods")
    assert text(either, "#groups .count").endswith("of 60")
    either.fill("#features input", "g59")
    levels, p_values = (texts(either, f"#features tbody td:nth-child({k})") for k in (2, 5))
    shown = dict(zip(levels, map(float, p_values), strict=True))
    assert shown == pytest.approx(fit.table["p_value"].xs("g59", level=1).to_dict(), rel=0.05)
    assert fit.detached().ranked().index[0] == fit.table["p_value"].idxmin()
    assert_legible(either)


def test_a_validation_shows_its_scores(either, tmp_path):
    X, y, *_ = hd.simulate.study("ar2", n=300, p=60)
    validation = hd.mnr(X[:200], y[:200]).validate(X[200:], y[200:])
    validation.report(tmp_path / "r.html")
    either.goto((tmp_path / "r.html").as_uri())
    numbers = re.search(r"is (\S+) \(95% interval (\S+) to (\S+)\)", text(either, "#answer")).groups()
    assert_rounded_once(numbers, [validation.score, validation.ci_low, validation.ci_high])
    assert texts(either, "#signals tbody th") == [*map(str, validation.signals["lead"])] != []
    assert_legible(either)


def test_a_wide_report_is_small_and_odd_names_stay_text(page, tmp_path):
    X = pd.DataFrame(hd.simulate.features("independent", 100, 20_000))
    X.columns = [*ODD_NAMES, *(f"ENSG{j:011d}" for j in range(4, 20_000))]
    X.iloc[:, -1] = 1.0
    y = pd.Series(
        hd.simulate.outcome("gaussian", X.iloc[:, :4].to_numpy() @ [20, 10, -5, 3], 1), name="<u>y</u>"
    )
    fit, path = hd.mnr(X, y, covariates={"<b>age</b>": np.arange(100.0)}), tmp_path / "report.html"
    fit.provenance["<i>Command</i>"] = "<script>alert(2)</script>"
    fit.report(path)
    assert path.stat().st_size < 2.5e6

    page.goto(path.as_uri())
    assert page.locator("#signals tbody th").all_text_contents() == ODD_NAMES
    assert (page.locator("script").count(), page.locator("u, b, i, img").count()) == (2, 0)
    ranking = [*ODD_NAMES, *fit.marginal()["p_value"].drop(ODD_NAMES).nsmallest(36).index]
    assert names(page) == ranking[:20]
    page.click("#features button:text('Next')")
    assert names(page) == ranking[20:]
    for extreme in (fit.table["estimate"].idxmin(), fit.table["estimate"].idxmax()):
        page.locator("#features th.interval button").first.click()
        assert names(page)[0] == extreme
    for query, found in (
        ("<SCRIPT>", {"<script>", "<!--<script>"}),
        ("b, 基", {ODD_NAMES[3]}),
        ("absent", set()),
    ):
        page.fill("#features input", query)
        assert set(names(page)) == found
    assert page.text_content("#features .count") == "No match"
    page.fill("#features input", "no test")
    cells = page.locator("#features tbody td").all_text_contents()
    assert cells == [""] * 7 + ["No test given all others: constant."]
