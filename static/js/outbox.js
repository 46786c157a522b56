// Gets one form's answers to the server: in order, and retrying for as long as it takes.
// Until the server has confirmed them, a copy stays in this browser's storage.

const RETRY_MS = 2000;
const PATIENCE_MS = 15000;
const NOT_KEPT = ["csrfmiddlewaretoken", "opened"];

export class Outbox {
  #form;
  #key;
  #tell;
  #waiting = null; // the action that is still to be sent
  #busy = false;
  #isStored = false;
  #retry;

  /** `tell(state, response)` hears: saving, saved, answered, offline, failed and signed-out. */
  constructor(form, tell) {
    this.#form = form;
    this.#key = `attune:${form.elements.sheet.value}`;
    this.#tell = tell;
  }

  /** Whether leaving the page now would lose answers. */
  get isAtRisk() {
    return Boolean(this.#busy || this.#waiting) && !this.#isStored;
  }

  get isIdle() {
    return !this.#busy && !this.#waiting;
  }

  /** Put back what an earlier visit could not send, unless it was submitted or skipped since. */
  restore() {
    const fields = this.#storage((store) => JSON.parse(store.getItem(this.#key)));
    if (!fields) return;
    if (fields.version !== this.#form.elements.version.value) return this.#forget();
    for (const [name, value] of Object.entries(fields)) {
      if (name !== "action" && this.#form.elements[name]) this.#form.elements[name].value = value;
    }
    this.send(fields.action);
  }

  send(action) {
    this.keep(action);
    this.flush();
  }

  /** Note the form's state without sending it yet. */
  keep(action) {
    this.#waiting = action;
    this.#isStored = this.#storage((store) => {
      store.setItem(this.#key, JSON.stringify(this.#fields(action)));
      return true;
    });
  }

  async flush() {
    if (this.#busy || !this.#waiting) return;
    clearTimeout(this.#retry);
    const action = this.#waiting;
    [this.#busy, this.#waiting] = [true, null];
    this.#tell("saving");
    const [state, page] = await this.#post(action);
    this.#busy = false;

    if (state === "saved" && this.#waiting) return this.flush();
    if (state === "saved" || state === "answered") {
      this.#waiting = null;
      if (state === "saved" || page.isAccepted) this.#forget();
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
        body: new URLSearchParams(this.#fields(action)),
        // From the cookie, because signing in again in another tab changes the token.
        headers: { "X-Requested-With": "fetch", "X-CSRFToken": csrfToken() },
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      if (response.status === 204) return ["saved"];
      if ([401, 403, 404].includes(response.status)) return ["signed-out"];
      // Only Attune's own answer counts: a hotel's Wi-Fi portal also says 200.
      if (!response.headers.has("X-Attune")) return ["failed"];
      return ["answered", { url: response.url, html: await response.text(), isAccepted: response.ok }];
    } catch {
      return ["offline"];
    }
  }

  #fields(action) {
    const fields = [...new FormData(this.#form)].filter(([name]) => !NOT_KEPT.includes(name));
    return { ...Object.fromEntries(fields), action };
  }

  #forget() {
    this.#storage((store) => store.removeItem(this.#key));
  }

  /** Storage can be switched off or full. */
  #storage(use) {
    try {
      return use(localStorage);
    } catch {
      return undefined;
    }
  }
}

function csrfToken() {
  return document.cookie.match(/(?:^|; )attune_csrf=([^;]+)/)?.[1] ?? "";
}
