"""The server's page, in a real browser. One visit plays every scene, since a start is slow."""

import json

import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from cosy.io.write.pages import direction
from cosy.runtime.server.app import make_app
from cosy.runtime.server.reloading import Service
from cosy.runtime.server.served import Served
from tests.browser import needs_browser, reported
from tests.runtime.servers import running

pytestmark = needs_browser

DOG, MIXED = "The dog sees the cat.", "الكلب 😀 <img src=x> The dog sees the bus."
DIRECTIONS = [
    *("WhatsApp لا يعمل", "Samsung Galaxy Ultra لا يعمل", "مرحبا is how they greet you", "١٢٣ 456"),
    *("https://example.com/my/orders/list أين طلبي", '<div class="a b"><b>שלום</b></div>'),
    *("这个词 مرحبا 是什么意思", "a b c می\u200cخواهم ދިވެހި", "&nbsp;&amp; me@a.b 𞤀𞤣"),
]

SCENES = """<body><script type="module">
const [DOG, MIXED, DIRECTIONS] = %s, seen = {};
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let view, calls;
const all = (selector) => [...view.document.querySelectorAll(selector)];
const result = () => all("#result")[0];

async function open(name) {
  const frame = Object.assign(document.createElement("iframe"), { src: `/${name}/` });
  Object.assign(frame, { width: 360, height: 640 });
  document.body.replaceChildren(frame);
  await new Promise((resolve) => frame.onload = resolve);
  view = frame.contentWindow;
}
function type(...texts) {
  texts.forEach((text, index) => {
    all("textarea")[index].value = text;
    all("textarea")[index].dispatchEvent(new Event("input", { bubbles: true }));
  });
}
async function settled() {
  while (result().ariaBusy === "true") await new Promise((resolve) =>
    new MutationObserver(resolve).observe(result(), { childList: true }));
  return {
    words: result().innerText,
    text: all(".text")[0]?.textContent,
    marks: all("mark").map((mark) => mark.textContent),
    bars: all(".bar").map((bar) => [bar.firstChild.textContent, bar.children[1].value]),
    headings: all("h2").map((heading) => heading.textContent),
    fields: all("textarea").map((field) => field.name),
    foreign: all("img").length,
    width: view.document.documentElement.scrollWidth,
    bottom: all("mark")[0]?.getBoundingClientRect().bottom,
  };
}
const typed = (...texts) => (type(...texts), settled());
const pressed = (...texts) => (type(...texts), all("#ask")[0].click(), settled());
function fake(respond) {
  calls = [];
  view.fetch = (route, options) => (calls.push(options), respond());
}
const answering = (prediction) => fake(async () => Response.json({ predictions: [prediction] }));

async function play() {
  for (const name of ["classify", "multilabel", "regress", "tag", "joint"]) {
    await open(name);
    seen[name] = await typed(MIXED);
  }
  for (const name of ["nli", "qa"]) {
    await open(name);
    seen[name] = await typed("The dog sees the red bus.", "What is red?");
  }
  const passage = "Nothing here. ".repeat(400);
  answering({ answer: "bus", start: passage.length, end: passage.length + 3, score: 0.5 });
  seen.far = await pressed(`${passage}bus. ${passage}`, "What?");
  answering({ answer: "", start: 0, end: 0, score: 0.5 });
  seen.noAnswer = await pressed(DOG, "What?");

  await open("nli");
  seen.truncated = await pressed("the dog ".repeat(200), DOG);
  await open("classify");
  seen.error = await pressed("\\x1c");
  await typed(DOG);
  fake(() => new Promise(() => {}));
  for (const text of ["a", "ab", "abc"]) { type(text); await sleep(300); }
  seen.whileTyping = { calls: calls.length, words: result().innerText };
  await sleep(300);
  type("a ".repeat(600));
  await sleep(600);
  seen.aborted = calls.map((call) => call.signal.aborted);
  seen.directions = DIRECTIONS.map((text) => (type(text), all("textarea")[0].dir));
  const scores = Object.fromEntries([..."abcdefghijkl"].map((name) => [name.repeat(80), 0.1]));
  for (const [name, prediction] of Object.entries({
    noSpans: { spans: [] },
    noLabels: { labels: [], scores },
    noLabel: { label: null, score: 0.1, scores },
    unfamiliar: { label: "a", score: 0.9, scores: { a: 0.9 }, familiarity: 0.01 },
  })) {
    answering(prediction);
    seen[name] = await pressed(DOG);
  }
  fake(() => Promise.reject(new TypeError("Failed to fetch")));
  seen.stopped = await pressed(DOG);
  fake(async () => new Response("<h1>Bad Gateway</h1>", { status: 502 }));
  seen.proxy = await pressed(DOG);

  await open("guarded");
  for (const key of ["", "wrong", "right"]) {
    all("#key")[0].value = key;
    seen[`key ${key}`] = await pressed(DOG);
  }

  await open("reloaded");
  await pressed(DOG);
  await fetch("/reload");
  seen.reloaded = await pressed(DOG);
  seen.afterReload = await pressed("The dog sees the red bus.", "What is red?");
}
await play().catch((error) => seen.crash = error.stack);
document.body.textContent = JSON.stringify(seen);
</script></body>"""


@pytest.fixture(scope="module")
def seen(trained, tmp_path_factory):
    app, service = FastAPI(), Service(Served(trained("classify").model))
    for task in "classify", "multilabel", "regress", "tag", "joint", "nli", "qa":
        app.mount(f"/{task}", make_app(trained(task).model))
    app.mount("/guarded", make_app(trained("classify").model, "right"))
    app.mount("/reloaded", make_app(service))
    app.get("/reload")(lambda: service.reload(lambda: Served(trained("qa").model)))
    app.get("/scenes")(lambda: HTMLResponse(SCENES % json.dumps([DOG, MIXED, DIRECTIONS])))
    with running(app) as server:
        address = f"http://127.0.0.1:{server.port}/scenes"
        scenes = reported(address, tmp_path_factory.mktemp("browser"))
    assert "crash" not in scenes
    return scenes


def test_it_shows_each_task_s_prediction_and_text_stays_text(seen, trained):
    def predicted(task, row=MIXED):
        return trained(task).model.predict([row])[0]

    pair = "The dog sees the red bus.", "What is red?"
    for task, row in {"classify": MIXED, "multilabel": MIXED, "nli": pair}.items():
        assert dict(seen[task]["bars"]) == pytest.approx(predicted(task, row)["scores"])
    assert f"{predicted('regress')['value']:.4g}" in seen["regress"]["words"]
    answer = predicted("qa", {"context": pair[0], "question": pair[1]})["answer"]
    assert seen["qa"]["marks"] == [answer]
    assert seen["tag"]["marks"] == [span["text"] for span in predicted("tag")["spans"]]
    assert (seen["tag"]["text"], seen["tag"]["foreign"]) == (MIXED, 0)
    assert seen["joint"]["headings"] == list(trained("joint").model.task.targets)


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        ("truncated", "read only part"),
        ("error", "No prediction: the text is empty."),
        ("noAnswer", "No answer found"),
        ("noSpans", "Nothing found."),
        ("noLabels", "fits no label"),
        ("noLabel", "fits no label"),
        ("noLabel", "2 more labels"),
        ("unfamiliar", "probably fits no label"),
        ("stopped", "The server cannot be reached."),
        ("proxy", "status 502"),
        ("key ", "needs a key"),
        ("key wrong", "not the server's key"),
        ("key right", "animal"),
    ],
)
def test_it_says_what_happened(seen, scene, words):
    assert words in seen[scene]["words"]


def test_typing_clears_the_result_and_cancels_the_request(seen):
    assert seen["whileTyping"] == {"calls": 0, "words": "Waiting for the model…"}
    assert seen["aborted"] == [True]  # The long text that came next was not sent.


def test_an_answer_and_the_scores_stay_in_sight_on_a_phone(seen):
    assert seen["far"]["words"].startswith("bus") and seen["far"]["bottom"] < 640
    assert max(seen[scene]["width"] for scene in ("far", "noLabel", "joint")) <= 360


def test_the_direction_follows_the_rule_of_the_other_pages(seen):
    assert seen["directions"] == list(map(direction, DIRECTIONS))


def test_an_open_page_follows_a_reload_to_another_task(seen):
    assert seen["reloaded"]["fields"] == ["context", "question"]
    assert "new model" in seen["reloaded"]["words"]
    assert seen["afterReload"]["marks"] == seen["qa"]["marks"]
