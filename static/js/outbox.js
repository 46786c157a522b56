// Sends the rating form's answers to the server, retrying for as long as it takes.
//
// An outbox keeps three things apart: the answers on the screen, the one request under way, and the
// answers that the server has confirmed. The answers count as saved only when the server confirms a
// request that held what is on the screen now. Otherwise the screen's answers are sent again. Until
// they are saved, a copy of them stays in this browser's storage.
//
// A draft's request holds only the unconfirmed changes, so it costs the same in any conversation.
import { csrfToken, element, say, withStorage } from "./page.js";

const RETRY_MS = 2000;
const TIMEOUT_MS = 15000;
const TYPING_MS = 700;
const MOST_PAGES = 20;
const NOT_SENT = /^(csrfmiddlewaretoken|form_id|opened|q-.*|quotes|comment|skip_reason)$/;
const OTHER_FIELDS = ["quotes", "comment", "skip_reason"]; // what a rater gives besides answers

const isAnswer = (name) => name.startsWith("q-");

export class Outbox {
  #form;
  #answers;
  #key;
  #tell;
  #action = "draft"; // After Submit or Skip, later changes are sent with that same action.
  #request = null; // the request that is under way
  #confirmed; // the answers as the server last had them
  #digest; // the server's digest of those answers. If it has others by now, it replies with them.
  #isDue = false; // whether the answers on the screen have yet to be sent
  #touched; // the fields with unconfirmed changes. Only these may replace another tab's answers.
  #isKept = false; // whether this browser's storage has the answers on the screen
  #timer;
  // This page's random name, and how many requests it and any earlier pages have sent. The server
  // uses the counts to ignore a request that arrives late: see frameworks/rating/saving.py.
  #page = `p${Math.random().toString(36).slice(2, 12)}`;
  #counts = { [this.#page]: 0 };

  /**
   * `answers` holds the answers on the screen, by their fields' names: it has `names()`, `get(name)`
   * and `fill(values)`, which returns the names of the answers that were withdrawn as a result.
   * `tell(state, details)` is called with "saving", and then with "saved" for a draft or "answered"
   * with a page to show. While retrying, the state is "offline", "failed", "signed-out" or "gone".
   * `replaced` is the outbox whose refused answers this form shows again.
   */
  constructor(form, answers, tell, replaced = null) {
    this.#form = form;
    this.#answers = answers;
    // Each page keeps its own copy, so that two tabs cannot overwrite each other's.
    this.#key = replaced?.#key ?? `attune:${form.elements.sheet.value}:${this.#page}`;
    this.#tell = tell;
    // The rater may have begun a comment before this script had loaded.
    this.#confirmed = { ...this.#screen(this.#names()), comment: form.elements.comment.defaultValue };
    this.#digest = form.dataset.digest;
    this.#touched = new Set("unsaved" in form.dataset ? this.#names().filter((name) => !isAnswer(name) || this.#get(name)) : []);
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

  /**
   * Call this after every change on the screen, with the `names` of any changed answers. With `isTyping`,
   * sending waits for a pause. With another `action`, that is sent from now on, as after `finish`.
   */
  changed({ names = [], isTyping = false, action = this.#action } = {}) {
    if (action !== this.#action) this.#switchTo(action);
    const others = OTHER_FIELDS.filter((name) => this.#get(name) !== this.#confirmed[name]);
    [...names, ...others].forEach((name) => this.#touched.add(name));
    this.#isDue = true;
    this.#keep();
    this.#tell("saving");
    if (isTyping) this.#sendAfter(TYPING_MS);
    else this.send();
  }

  /** Send with this action from now on. A request under way is dropped, since the server puts requests in order. */
  finish(action) {
    if (this.#request?.action === action) return;
    this.#switchTo(action);
    this.changed();
  }

  #switchTo(action) {
    this.#request?.controller.abort();
    this.#request = null;
    this.#action = action;
  }

  /**
   * Send the answers that an earlier visit left unsent. If the server has had other answers since,
   * nothing is sent, and two functions are returned for the rater to choose from: `use` and `discard`.
   */
  restore() {
    const { kept } = this;
    if (!kept) return null;
    const counts = kept.counts ?? {};
    const discard = () => withStorage((store) => store.removeItem(kept.key));
    const putBack = (action) => {
      discard();
      const earlier = Object.entries(counts).slice(1 - MOST_PAGES);
      this.#counts = { ...Object.fromEntries(earlier), ...this.#counts };
      // Send the scales that the answers were given on, so that the server asks again if a scale has changed.
      this.#form.elements.scales.value = kept.scales ?? "";
      [...Object.keys(kept.answers), ...this.#fill(kept.answers)].forEach((name) => this.#touched.add(name));
      this.#switchTo(action);
      this.changed();
    };
    const [lastPage, lastCount] = this.#form.dataset.lastRequest.split(":");
    const wroteLast = Number(lastCount) <= counts[lastPage];
    const isCurrent = kept.version === this.#form.elements.version.value;
    const changes = Object.keys(kept.answers).filter((name) => this.#get(name) !== kept.answers[name]);
    if (wroteLast || (isCurrent && changes.every((name) => this.#get(name) === (kept.confirmed[name] ?? "")))) putBack(kept.action);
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
    const request = { action: this.#action, answers: this.#unsent(), controller: new AbortController() };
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
    if (reply.isAccepted) this.#confirm(request.answers, reply);
    if (this.#isDue) return this.changed();
    if (reply.isAccepted) this.forget();
    this.#tell(reply.html ? "answered" : "saved", reply);
  }

  /** Note that the server has the `sent` fields, and take in what else it has, except where the rater has made a change since. */
  #confirm(sent, { stored, digest }) {
    Object.assign(this.#confirmed, sent);
    for (const [name, value] of Object.entries(sent)) if (this.#get(name) === value) this.#touched.delete(name);
    this.#digest = digest ?? ""; // Only a draft's reply has one. Without it, the next reply holds all stored answers.
    if (stored) {
      const names = this.#names().filter((name) => name !== "skip_reason");
      // The server trims a comment, but the rater may be about to type the next word.
      const news = names.filter((name) => !this.#touched.has(name) && this.#get(name).trim() !== (stored[name] ?? ""));
      const values = Object.fromEntries(news.map((name) => [name, stored[name] ?? ""]));
      this.#fill(values).forEach((name) => this.#touched.add(name));
      Object.assign(this.#confirmed, this.#screen(news));
    }
    this.#isDue ||= this.#touched.size > 0;
  }

  #sendAfter(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), milliseconds);
  }

  async #post({ action, answers, controller }) {
    const timeout = setTimeout(() => controller.abort(), TIMEOUT_MS);
    try {
      const response = await fetch(this.#form.getAttribute("action"), {
        method: "POST",
        body: this.#body(action, answers),
        // The token comes from the cookie, because signing in again in another tab changes it.
        headers: { "X-Requested-With": "fetch", "X-CSRFToken": csrfToken() },
        signal: controller.signal,
      });
      if ([401, 403].includes(response.status)) return { trouble: "signed-out" };
      if (response.status === 404) return { trouble: "gone" };
      // Only a response with Attune's header counts, since a Wi-Fi sign-in page also answers 200.
      if (!response.headers.has("X-Attune")) return { trouble: "failed" };
      const digest = response.headers.get("X-Attune-Digest");
      if (response.status === 204) return { isAccepted: true, digest };
      if (response.ok && action === "draft") return { isAccepted: true, digest, stored: await response.json() };
      const url = new URL(response.headers.get("Content-Location") ?? "", response.url).href;
      return { isAccepted: response.ok, url, html: await response.text() };
    } catch {
      return { trouble: "offline" };
    } finally {
      clearTimeout(timeout);
    }
  }

  #body(action, fields) {
    const given = Object.entries(fields);
    const body = new URLSearchParams([...new FormData(this.#form)].filter(([name]) => !NOT_SENT.test(name)));
    for (const [name, value] of given) if (!isAnswer(name)) body.set(name, value);
    body.set("answers", JSON.stringify(Object.fromEntries(given.filter(([name]) => isAnswer(name)))));
    body.set("seen", this.#digest);
    body.set("action", action);
    body.set("sent", Object.entries(this.#counts).map((entry) => entry.join(":")).join(" "));
    body.set("touched", [...this.#touched].join(" "));
    return body;
  }

  #keep() {
    const answers = this.#unsent();
    const kept = {
      action: this.#action,
      answers,
      confirmed: Object.fromEntries(Object.keys(answers).map((name) => [name, this.#confirmed[name]])),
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

  /** The fields that the next request must hold: the changes for a draft, and otherwise all. */
  #unsent() {
    return this.#screen([...this.#touched, ...(this.#action === "draft" ? [] : this.#names())]);
  }

  #names() {
    return [...this.#answers.names(), ...OTHER_FIELDS];
  }

  #get(name) {
    return isAnswer(name) ? this.#answers.get(name) : (this.#form.elements[name]?.value ?? (name === "quotes" ? "[]" : ""));
  }

  #screen(names) {
    return Object.fromEntries(names.map((name) => [name, this.#get(name)]));
  }

  #fill(values) {
    for (const name of OTHER_FIELDS) {
      if (name in values && this.#form.elements[name]) this.#form.elements[name].value = values[name];
    }
    const withdrawn = this.#answers.fill(values);
    if ("quotes" in values) this.#form.dispatchEvent(new Event("attune:quoted", { bubbles: true }));
    return withdrawn;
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
