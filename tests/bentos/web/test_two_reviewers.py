"""The review and policy pages as people share them. Each `visit` is a browser context."""

import itertools

import pytest
from playwright.sync_api import expect

import shokado
from shokado.functions.moderation import banks, policies
from shokado.functions.stores.backends import database
from shokado.specs.moderation import Reading, Score
from tests.support.browser import PHONE, overflows_sideways
from tests.support.moderation import encoded, scenery
from tests.support.review import MARKUP, finding, judged
from tests.support.samples import pdf

PICTURE = encoded(scenery(61))
RECTANGLES = "(all) => all.map((one) => one.getBoundingClientRect().toJSON())"


@pytest.fixture
def desk(idle_gateway, configure):
    """The gateway with an empty queue and log. The test's own process shares its database."""
    configure(home=idle_gateway.home)
    for table in ("tasks", "reviews", "bank_entries"):
        database().write(f"DELETE FROM {table}")
    return idle_gateway


@pytest.fixture
def client(desk):
    with shokado.Client(desk.url) as opened:
        yield opened


@pytest.fixture
def sit(visit, desk):
    def open_as(name, task_id, **how):
        page = visit(desk, "/status", **how)
        page.evaluate("(name) => localStorage.setItem('shokado.reviewer', name)", name)
        page.goto(f"/review?task={task_id}")
        shows(page, task_id)
        return page

    return open_as


def comment(risk=0.7, text="Cheap watches", **result):
    return judged(risk, modality="text", text=text, **result)


def shows(page, task_id):
    expect(page.locator(".content header")).to_contain_text(task_id[-8:])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def decide(page, name):
    with page.expect_response("**/review") as answer:
        press(page, name)
    return answer.value.status


def log_of(client):
    return [(one.verdict, bool(one.reversed_at)) for one in client.reviews().reviews]


def test_a_stale_page_cannot_overwrite_a_colleagues_decision(sit, client):
    task_id = comment()
    ben = sit("Ben", task_id, refusals=[409])
    client.release(task_id, "Ben")  # As when his claim runs out.
    assert decide(sit("Ada", task_id), "Block") == 200

    assert decide(ben, "Allow") == 409
    expect(ben.locator("#problems")).to_contain_text("Another decision stands: Ada")
    expect(ben.locator("#problems")).to_contain_text("blocked the task as spam")
    expect(ben.get_by_role("button", name="Send it again")).to_have_count(0)
    expect(ben.get_by_role("button", name="Undo")).to_be_disabled()
    assert log_of(client) == [("block", False)]

    press(ben, "Open it")
    expect(ben.locator(".decision")).to_contain_text("Blocked as spamBy Ada")
    assert decide(ben, "Allow") == 200
    assert log_of(client) == [("allow", False), ("block", True)]


def test_undo_and_a_stale_log_leave_a_colleagues_decision_alone(sit, client):
    task_id = comment()
    ada = sit("Ada", task_id, refusals=[409])
    decide(ada, "Block")
    press(ada, "Decisions")
    expect(ada.locator("#log tbody tr")).to_have_count(1)
    decide(sit("Ben", task_id), "Allow")

    press(ada, "Reverse")
    expect(ada.locator("#problems")).to_contain_text("Another decision stands: Ben")
    press(ada, "Queue")
    ada.keyboard.press("u")
    expect(ada.locator("#problems")).to_contain_text("Nothing was undone. Another decision stands")
    assert log_of(client) == [("allow", False), ("block", True)]


def test_the_bank_takes_what_the_page_said_it_would(sit, client):
    titled = {"content": PICTURE, "modality": "image", "text": "Cheap watches"}
    first, second = (judged(risk, evidence=[finding("text")], **titled) for risk in (0.8, 0.7))
    page = sit("Ada", first)
    box, plan = page.get_by_label("A block also stops its copies"), page.locator(".bank-plan")
    expect(plan).to_contain_text("Nothing joins the hash bank: what was flagged is in the words")
    expect(box).not_to_be_checked()
    decide(page, "Block")
    assert banks.entries() == []

    shows(page, second)
    box.check()
    expect(plan).to_contain_text("The hash bank takes the whole picture")
    decide(page, "Block")
    assert [entry.source for entry in banks.entries()] == [client.task(second).review.review_id]


def test_a_marked_page_of_text_is_not_offered_to_the_bank(sit):
    page = sit("Ada", judged(0.7, content=pdf(["Dear sir."]), modality="document"))
    press(page, "This page")
    expect(page.locator(".bank-plan")).to_contain_text("other pages may share its letterhead")
    page.get_by_label("A block also stops its copies").check()
    expect(page.locator(".bank-plan")).to_contain_text("takes what is pictured on page 1")


def test_a_false_match_leads_to_the_decision_that_banked_it(sit, client):
    original = judged(0.7, content=PICTURE, modality="image", name=f"{MARKUP}.png")
    decide(sit("Ada", original), "Block")
    [entry] = banks.entries()
    match = finding("hash", "known-content", detail=f"bank review, entry {entry.id}")
    copy = judged(1.0, "block", "known-content", "image", PICTURE, evidence=[match])

    ben = sit("Ben", copy)
    expect(ben.locator(".match")).to_contain_text(f"{MARKUP}.png …{original[-8:]} by Ada")
    ben.locator(".match a").click()
    shows(ben, original)
    press(ben, "Take out of the bank")
    expect(ben.locator(".decision")).to_contain_text("Its pictures are out of the bank.")
    review = client.task(original).review
    assert (banks.entries(), review.verdict, review.hashes) == ([], "block", 0)
    assert client.unbank(review) == review == client.bank_entry(entry.id).review
    ben.goto(f"/review?task={copy}")
    expect(ben.locator(".match")).to_contain_text("It has since been taken out of the bank.")


def test_rows_differ_and_their_short_ids_can_be_searched(sit, client):
    said = [Reading(text=f"Call\n\u202eme {MARKUP}", origin="ocr")]
    nameless = judged(0.8, content=PICTURE, name="upload", passages=said)
    titled = judged(0.7, content=PICTURE, name="beach.png", text="My holiday")
    allowed = comment(0.1, verdict="allow")
    page = sit("Ada", nameless)
    rows = page.locator(".item")
    expect(rows).to_contain_text(
        [f"upload0.80Call me {MARKUP}…{nameless[-8:]}", f"beach.png0.70My holiday…{titled[-8:]}"]
    )
    page.keyboard.type("/00000000\n")
    expect(page.locator("#not-found")).to_contain_text("No task has that id.")
    page.get_by_label("Find a task by its id").fill(f"…{allowed[-8:]}")
    press(page, "Find")
    shows(page, allowed)

    page.goto("/status")
    page.get_by_label("Task id").fill(titled[-8:])
    press(page, "Show")
    expect(page.locator("#task")).to_contain_text("beach.png")


def test_the_count_follows_a_colleague_whatever_is_on_the_desk(sit, visit, desk):
    first, _ = comment(0.8), comment(0.7)
    ben = visit(desk, "/review?task=task_0", refusals=[404])
    expect(ben.locator("#waiting")).to_have_text("2 waiting")
    decide(sit("Ada", first), "Allow")
    expect(ben.locator("#waiting")).to_have_text("1 waiting, 1 of them with others")


def test_the_labels_of_boxes_do_not_overlap(sit):
    places = [(0.7, 0.0, 1.0, 0.2)] * 3 + [(0.1, 0.5, 0.4, 0.6), (0.12, 0.51, 0.5, 0.7)]
    found = [finding("ocr", "harassment/threatening", box=box) for box in places]
    page = sit("Ada", judged(0.7, content=PICTURE, modality="image", evidence=found), size=PHONE)
    expect(page.locator(".box span:visible")).to_have_count(5)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    labels = page.locator(".box span").evaluate_all(RECTANGLES)
    [whole] = page.locator(".picture").evaluate_all(RECTANGLES)
    for a, b in itertools.combinations(labels, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 1
    assert all(a["top"] > whole["top"] - 1 and a["right"] < whole["right"] + 1 for a in labels)


def test_a_phone_can_undo(sit, client):
    first, second = comment(0.8), comment(0.7)
    page = sit("Ada", first, size=PHONE)
    decide(page, "Block")
    shows(page, second)
    undo = page.get_by_role("button", name="Undo")
    expect(undo).to_be_in_viewport()
    undo.tap()
    shows(page, first)
    assert log_of(client) == [("block", True)] and not overflows_sideways(page)


def test_keys_work_while_a_select_has_the_focus(sit, client):
    page = sit("Ada", task_id := comment())
    page.keyboard.press("f")
    expect(page.locator("select[name=order]")).to_be_focused()
    with page.expect_response("**/review"):
        page.keyboard.press("b")
    assert client.task(task_id).review.verdict == "block"


def test_spelling_an_option_in_a_select_decides_nothing(sit, client):
    page = sit("Ada", comment())
    page.locator("select[name=category]").focus()
    page.keyboard.type("harass")
    press(page, "Decisions")
    expect(page.locator("#log")).to_contain_text("No decisions yet")


def test_a_phone_shows_who_holds_a_task_and_then_what_they_decided(sit):
    ada = sit("Ada", task_id := comment())
    ben = sit("Ben", task_id, size=PHONE, refusals=[409])
    expect(ben.get_by_text("held by Ada")).to_be_in_viewport()
    decide(ada, "Block")
    expect(ben.get_by_text("Blocked by Ada (local). Yours replaces that.")).to_be_in_viewport()
    expect(ben.get_by_role("button", name="Allow", exact=True)).to_be_enabled()


def test_a_double_click_decides_one_task(sit, client):
    first, second = comment(0.8), comment(0.7)
    page = sit("Ada", first)
    page.get_by_role("button", name="Block", exact=True).hover()
    # The next task opens between the two clicks, with its button in the same place.
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        shows(page, second)
    press(page, "Decisions")
    expect(page.locator("#log tbody tr")).to_have_count(1)
    assert client.task(second).review is None


def test_a_misspelt_category_of_a_decision_gets_a_warning(sit):
    page = sit("Ada", comment())
    expect(page.locator("#categories option[value=spam]")).to_be_attached()
    field = page.locator(".decision").get_by_label("Category")
    field.fill("sapm")
    expect(page.locator(".new-category")).to_contain_text("No category is named “sapm” yet.")
    field.fill("hate")
    expect(page.locator(".new-category")).to_be_hidden()


def edit_policy(visit, desk, source, **how):
    page = visit(desk, "/policy", **how)
    expect(page.locator("#validity")).to_have_text("Valid")
    page.get_by_label("The policy, as TOML").fill(source)
    return page


def spam_from(review):
    return f"[thresholds]\nspam = {{ review = {review}, block = 0.99 }}\n"


def test_a_replay_shows_only_what_the_draft_changes(visit, desk):
    policies.publish(spam_from(0.6))
    for text, value, stored in [("Judged under an old policy", 0.1, "block"), ("Ad", 0.7, "allow")]:
        score = Score(detector="keywords", origin="text", category="spam", value=value)
        comment(value, text, verdict=stored, scores=[score])
    page = edit_policy(visit, desk, spam_from(0.98))
    press(page, "Replay on past tasks")
    expect(page.locator("#replayed")).to_contain_text("1 of 2 verdicts would change")
    expect(page.locator(".change")).to_contain_text(["AdHeld→Allowed"])


def test_a_publishing_conflict_shows_the_difference(visit, desk):
    policies.publish(spam_from(0.6))
    ada = edit_policy(visit, desk, f"{spam_from(0.7)}# {MARKUP}")
    ben = edit_policy(visit, desk, spam_from(0.8), refusals=[409])

    def publish(page):
        press(page, "Publish…")
        press(page, "Publish")

    publish(ada)
    expect(ada.locator(".toast")).to_contain_text("is in force")
    publish(ben)
    expect(ben.locator(".difference .bad")).to_have_text(["-spam = { review = 0.6, block = 0.99 }"])
    expect(ben.locator(".difference .good")).to_have_text(
        ["+spam = { review = 0.7, block = 0.99 }", f"+# {MARKUP}"]
    )
    assert policies.active_policy().threshold("spam").review == 0.7
    publish(ben)
    expect(ben.locator(".toast")).to_contain_text("is in force")
    assert policies.active_policy().threshold("spam").review == 0.8


def test_an_empty_policy_and_a_misspelt_category_get_warnings(visit, desk):
    page = edit_policy(visit, desk, "")
    expect(page.locator("#validity")).to_have_text("1 warning")
    press(page, "Publish…")
    expect(page.get_by_role("dialog")).to_contain_text("Warning: The policy is empty")
    press(page, "Cancel")
    words = '[[keywords]]\nname = "ads"\ncategory = "sapm"\nwords = ["watches"]'
    page.get_by_label("The policy, as TOML").fill(words)
    expect(page.locator(".fault")).to_contain_text("Line 3'sapm' is a new category. Did you mean")
