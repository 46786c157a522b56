// Sends the rating form's answers to the server, retrying for as long as it takes.
//
// An outbox keeps three things apart: the answers on the screen, the one request under way, and the
// answers that the server has confirmed. The answers count as saved only when the server confirms a
// request that held what is on the screen now. Otherwise the screen's answers are sent again. Until
// they are saved, a copy of them stays in this browser's storage.
import { csrfToken, element, say, withStorage } from "./page.js";

const RETRY_MS = 2000;
const TIMEOUT_MS = 15000;
const TYPING_MS = 700;
const MOST_PAGES = 20;
const NOT_SENT = ["csrfmiddlewaretoken", "form_id", "opened"];
const ANSWERS = /^(q-.*|quotes|comment|skip_reason)$/;

const differing = (a, b) => Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);

export class Outbox {
  #form;
  #key;
  #tell;
  #action = "draft"; // After Submit or Skip, later changes are sent with that same action.
  #request = null; // the request that is under way
  #confirmed; // the answers as the server last had them
  #isDue = false; // whether the answers on the screen have yet to be sent
  #touched; // the fields with unconfirmed changes. Only these may replace another tab's answers.
  #isKept = false; // whether this browser's storage has the answers on the screen
  #timer;
  // This page's random name, and how many requests it and any earlier pages have sent. The server
  // uses the counts to ignore a request that arrives late: see frameworks/rating/saving.py.
  #page = `p${Math.random().toString(36).slice(2, 12)}`;
  #counts = { [this.#page]: 0 };

  /**
   * `tell(state, details)` is called with "saving", and then with "saved" for a draft or "answered"
   * with a page to show. While retrying, the state is "offline", "failed", "signed-out" or "gone".
   * `replaced` is the outbox whose refused answers this form shows again.
   */
  constructor(form, tell, replaced = null) {
    this.#form = form;
    // Each page keeps its own copy, so that two tabs cannot overwrite each other's.
    this.#key = replaced?.#key ?? `attune:${form.elements.sheet.value}:${this.#page}`;
    this.#tell = tell;
    this.#confirmed = this.#screen();
    this.#touched = new Set("unsaved" in form.dataset ? Object.keys(this.#confirmed) : []);
  }

  /** "draft", or else "submit", "skip" or "discard" once the rater has chosen that. */
  get action() {
    return this.#action;
  }

  /** Whether leaving the page now would lose answers. */
  get isAtRisk() {
    return Boolean(this.#request || this.#isDue) && !this.#isKept;
  }

  /** What an earlier visit left in this browser's storage, if anything. A submit comes first. */
  get kept() {
    const all = keptUnder(this.#form.elements.sheet.value);
    return all.find(({ action }) => action !== "draft") ?? all[0];
  }

  /** Call this after every change on the screen. With `isTyping`, sending waits for a pause. */
  changed({ isTyping = false } = {}) {
    differing(this.#screen(), this.#confirmed).forEach((name) => this.#touched.add(name));
    this.#isDue = true;
    this.#keep();
    this.#tell("saving");
    if (isTyping) this.#sendAfter(TYPING_MS);
    else this.send();
  }

  /** Send with this action from now on. A request under way is dropped, since the server puts requests in order. */
  finish(action) {
    if (this.#request?.action !== action) this.#start(action);
  }

  #start(action) {
    this.#request?.controller.abort();
    this.#request = null;
    this.#action = action;
    this.changed();
  }

  /**
   * Send the answers that an earlier visit left unsent. If the server has had other answers since,
   * nothing is sent, and two functions are returned for the rater to choose from: `use` and `discard`.
   */
  restore() {
    const { kept } = this;
    if (!kept) return null;
    const [now, counts] = [this.#screen(), kept.counts ?? {}];
    const discard = () => withStorage((store) => store.removeItem(kept.key));
    const putBack = (action) => {
      discard();
      const earlier = Object.entries(counts).slice(1 - MOST_PAGES);
      this.#counts = { ...Object.fromEntries(earlier), ...this.#counts };
      // Send the scales that the answers were given on, so that the server asks again if a scale has changed.
      this.#fill({ ...kept.answers, scales: kept.scales ?? "" });
      Object.keys(kept.answers).forEach((name) => this.#touched.add(name));
      this.#start(action);
    };
    const [lastPage, lastCount] = this.#form.dataset.lastRequest.split(":");
    const wroteLast = Number(lastCount) <= counts[lastPage];
    const isCurrent = kept.version === this.#form.elements.version.value;
    const changes = differing(now, kept.answers);
    if (wroteLast || (isCurrent && changes.every((name) => now[name] === kept.confirmed[name]))) putBack(kept.action);
    else if (changes.length) return { use: () => putBack("draft"), discard };
    else discard();
    return null;
  }

  forget() {
    withStorage((store) => store.removeItem(this.#key));
  }

  async send() {
    if (this.#request || !this.#isDue) return;
    clearTimeout(this.#timer);
    const request = { action: this.#action, answers: this.#screen(), controller: new AbortController() };
    this.#request = request;
    this.#isDue = false;
    this.#counts[this.#page] += 1;
    this.#keep();
    const reply = await this.#post(request);
    if (this.#request !== request) return;
    this.#request = null;

    if (reply.trouble) {
      this.#isDue = true;
      this.#sendAfter(RETRY_MS);
      return this.#tell(reply.trouble, { isKept: this.#isKept });
    }
    if (reply.isAccepted) this.#confirmed = request.answers;
    if (this.#isDue || differing(this.#screen(), request.answers).length) return this.changed();
    if (reply.isAccepted) {
      this.#fill(reply.fromOtherTabs ?? {});
      this.#confirmed = this.#screen();
      this.#touched.clear();
      this.forget();
    }
    this.#tell(reply.html ? "answered" : "saved", reply);
  }

  #sendAfter(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), milliseconds);
  }

  async #post({ action, controller }) {
    const timeout = setTimeout(() => controller.abort(), TIMEOUT_MS);
    try {
      const response = await fetch(this.#form.getAttribute("action"), {
        method: "POST",
        body: this.#body(action),
        // The token comes from the cookie, because signing in again in another tab changes it.
        headers: { "X-Requested-With": "fetch", "X-CSRFToken": csrfToken() },
        signal: controller.signal,
      });
      if ([401, 403].includes(response.status)) return { trouble: "signed-out" };
      if (response.status === 404) return { trouble: "gone" };
      // Only a response with Attune's header counts, since a Wi-Fi sign-in page also answers 200.
      if (!response.headers.has("X-Attune")) return { trouble: "failed" };
      if (response.status === 204) return { isAccepted: true };
      if (response.ok && action === "draft") return { isAccepted: true, fromOtherTabs: await response.json() };
      const url = new URL(response.headers.get("Content-Location") ?? "", response.url).href;
      return { isAccepted: response.ok, url, html: await response.text() };
    } catch {
      return { trouble: "offline" };
    } finally {
      clearTimeout(timeout);
    }
  }

  #body(action) {
    const body = new URLSearchParams(new FormData(this.#form));
    NOT_SENT.forEach((name) => body.delete(name));
    body.set("action", action);
    body.set("sent", Object.entries(this.#counts).map((entry) => entry.join(":")).join(" "));
    body.set("touched", [...this.#touched].join(" "));
    return body;
  }

  #keep() {
    const kept = {
      action: this.#action,
      answers: this.#screen(),
      confirmed: this.#confirmed,
      counts: this.#counts,
      isPractice: "practice" in this.#form.dataset,
      scales: this.#form.elements.scales.value,
      version: this.#form.elements.version.value,
      url: this.#form.getAttribute("action"),
    };
    this.#isKept = withStorage((store) => {
      store.setItem(this.#key, JSON.stringify(kept));
      return true;
    });
  }

  #screen() {
    return Object.fromEntries([...new FormData(this.#form)].filter(([name]) => ANSWERS.test(name)));
  }

  #fill(answers) {
    for (const [name, value] of Object.entries(answers)) {
      if (this.#form.elements[name]) this.#form.elements[name].value = value;
    }
  }
}

/** Add links to this rater's other conversations whose answers never reached the server. */
function pointToUnsent() {
  const notice = document.getElementById("unsent");
  const here = document.getElementById("sheet")?.elements.sheet.value;
  const others = keptUnder(notice.dataset.owner).filter(({ key, isPractice }) => !key.startsWith(`attune:${here}:`) && !isPractice);
  for (const url of new Set(others.map((kept) => kept.url))) {
    notice.append(" ", element("a", { href: url, textContent: say("conversation", { number: url.split("/").at(-2) }) }));
    notice.hidden = false;
  }
}

/** The unsent answers in this browser's storage under a rater's mark, or under one form's name. */
function keptUnder(name) {
  const keys = withStorage((store) => Object.keys(store).filter((key) => key.startsWith(`attune:${name}`)));
  return (keys ?? []).map((key) => ({ ...JSON.parse(localStorage.getItem(key)), key }));
}

pointToUnsent();
document.addEventListener("attune:turned", pointToUnsent);
