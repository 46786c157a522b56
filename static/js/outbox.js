// Gets one form's answers to the server: in order, and retrying for as long as it takes.
// Until the server has confirmed them, a copy stays in this browser's storage.
import { element, say } from "./page.js";

const RETRY_MS = 2000;
const PATIENCE_MS = 15000;
const NOT_SENT = ["csrfmiddlewaretoken", "opened"];
const ANSWERS = /^(q-.*|quotes|comment|skip_reason)$/;

export class Outbox {
  #form;
  #key;
  #tell;
  #waiting = null; // the action that is still to be sent
  #busy = false;
  #isStored = false;
  #retry;
  #confirmed; // the answers as the server last had them
  #page = Math.random().toString(36).slice(2) || "0";
  #count = 0; // of requests, since one that timed out can still arrive after its retry
  #touched = new Set(); // the fields changed on this page, which alone may replace another tab's

  /** `tell(state, response)` hears: saving, saved, answered, offline, failed, signed-out, gone. */
  constructor(form, tell) {
    this.#form = form;
    this.#key = `attune:${form.elements.sheet.value}`;
    this.#tell = tell;
    this.#confirmed = this.#answers();
  }

  /** Whether leaving the page now would lose answers. */
  get isAtRisk() {
    return Boolean(this.#busy || this.#waiting) && !this.#isStored;
  }

  /**
   * Send what an earlier visit could not. If the server has had other answers since, nothing is
   * sent, and a function is returned that puts the kept ones on the form, for the rater to choose.
   */
  restore() {
    const kept = withStorage((store) => JSON.parse(store.getItem(this.#key)));
    if (!kept) return null;
    const now = this.#answers();
    const names = Object.keys({ ...now, ...kept.answers });
    const differing = names.filter((name) => now[name] !== kept.answers[name]);
    const putBack = (action) => {
      for (const [name, value] of Object.entries(kept.answers)) {
        if (this.#form.elements[name]) this.#form.elements[name].value = value;
      }
      this.send(action);
    };
    const isCurrent = kept.version === this.#form.elements.version.value;
    if (isCurrent && differing.every((name) => now[name] === kept.confirmed[name])) putBack(kept.action);
    else if (differing.length) return () => putBack("draft");
    else this.forget();
    return null;
  }

  send(action) {
    this.keep(action);
    this.flush();
  }

  /** Note the form's state without sending it yet. */
  keep(action) {
    this.#waiting = action;
    const answers = this.#answers();
    Object.keys(answers).forEach((name) => answers[name] === this.#confirmed[name] || this.#touched.add(name));
    const kept = {
      action,
      answers,
      confirmed: this.#confirmed,
      version: this.#form.elements.version.value,
      url: this.#form.getAttribute("action"),
    };
    this.#isStored = withStorage((store) => {
      store.setItem(this.#key, JSON.stringify(kept));
      return true;
    });
  }

  forget() {
    withStorage((store) => store.removeItem(this.#key));
  }

  async flush() {
    if (this.#busy || !this.#waiting) return;
    clearTimeout(this.#retry);
    const action = this.#waiting;
    [this.#busy, this.#waiting] = [true, null];
    this.#tell("saving");
    const answers = this.#answers();
    const [state, page] = await this.#post(action);
    this.#busy = false;
    if (state === "saved") this.#confirmed = answers;

    if (state === "saved" && this.#waiting) return this.send(this.#waiting);
    if (state === "saved" || state === "answered") {
      this.#waiting = null;
      if (state === "saved" || page.isAccepted) this.forget();
    } else {
      this.#waiting ??= action;
      this.#retry = setTimeout(() => this.flush(), RETRY_MS);
    }
    this.#tell(state, { ...page, isStored: this.#isStored });
  }

  async #post(action) {
    try {
      const response = await fetch(this.#form.getAttribute("action"), {
        method: "POST",
        body: this.#body(action),
        // From the cookie, because signing in again in another tab changes the token.
        headers: { "X-Requested-With": "fetch", "X-CSRFToken": csrfToken() },
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      if (response.status === 204) return ["saved"];
      if ([401, 403].includes(response.status)) return ["signed-out"];
      if (response.status === 404) return ["gone"];
      // Only Attune's own answer counts: a hotel's Wi-Fi portal also says 200.
      if (!response.headers.has("X-Attune")) return ["failed"];
      const url = new URL(response.headers.get("Content-Location") ?? "", response.url).href;
      return ["answered", { url, html: await response.text(), isAccepted: response.ok }];
    } catch {
      return ["offline"];
    }
  }

  #answers() {
    return Object.fromEntries([...new FormData(this.#form)].filter(([name]) => ANSWERS.test(name)));
  }

  #body(action) {
    const body = new URLSearchParams(new FormData(this.#form));
    NOT_SENT.forEach((name) => body.delete(name));
    body.set("action", action);
    body.set("sent", `${this.#page}:${++this.#count}`);
    body.set("touched", [...this.#touched].join(" "));
    return body;
  }
}

/** Add links to this rater's other conversations whose answers never reached the server. */
function pointToUnsent() {
  const notice = document.getElementById("unsent");
  const here = document.getElementById("sheet")?.getAttribute("action");
  const kept = withStorage((store) =>
    Object.keys(store)
      .filter((key) => key.startsWith(`attune:${notice.dataset.owner}`))
      .map((key) => JSON.parse(store.getItem(key))),
  );
  for (const { url } of (kept ?? []).filter(({ url }) => url !== here)) {
    notice.append(" ", element("a", { href: url, textContent: say("conversation", { number: url.split("/").at(-2) }) }));
    notice.hidden = false;
  }
}

/** Storage can be switched off or full. */
export function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function csrfToken() {
  return document.cookie.match(/(?:^|; )attune_csrf=([^;]+)/)?.[1] ?? "";
}

pointToUnsent();
document.addEventListener("attune:turned", pointToUnsent);
