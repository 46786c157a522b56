// One conversation's time on the rating page: opening it, timing the rater, showing whether the
// answers are saved, submitting them, and turning to the next conversation without a page load.
// The requests themselves are sent by outbox.js.
import { Outbox } from "../outbox.js";
import { element, say } from "../page.js";
import { answers, byId, choose, current, findQuestions, form, hintAtMore, isUnanswered, moveTo, nudge, pointTo, questionAt, questions } from "./questions.js";

const IDLE_MS = 120_000; // The clock stops this long after the rater last typed, scrolled or moved the pointer.
const REST_MS = 1200; // The page turns only when keys and pointer have rested this long.
const TEXT_BOX = "#comment, .words";

const quoteSetting = byId("sheet").dataset.quotes;
export const quoting = quoteSetting === "off" ? null : await import("./quotes.js");
export let outbox;
let turnTimer;
let lastInput = -Infinity; // when the rater last pressed a key or the pointer
let lastActivity = performance.now();

/** Whether the rater has chosen to submit, skip or discard, and the page has yet to turn. */
export const isFinishing = () => outbox.action !== "draft";

/** Call this on each key press or tap, so that the page does not turn under the rater's hands. */
export function postponeTurning() {
  lastInput = performance.now();
}

/** Set up the conversation that is on the page. With `restore`, also send what an earlier visit left unsent. */
export function open({ restore }) {
  const early = findQuestions();
  outbox = new Outbox(form, answers, report, restore ? null : outbox);
  const takesAnswers = Boolean(byId("submit"));
  const conflict = restore && takesAnswers ? outbox.restore() : null;
  if (!takesAnswers) byId("too-late").hidden = !(restore && outbox.kept);
  else if (!restore && !("unsaved" in form.dataset)) outbox.forget();
  byId("conflict").hidden = !conflict;
  byId("conflict").onclick = ({ target }) => {
    if (target.id === "use-kept") conflict.use();
    else if (target.id === "drop-kept") conflict.discard();
    else return;
    byId("conflict").hidden = true;
    startAnswering();
  };
  for (const [question, value] of early) choose(question, value);
  quoting?.drawQuotes();
  quoting?.restoreTyped(form);
  if (openWords()) setStatus(say("typingQuote"));
  startAnswering();
  byId("reading").addEventListener("scroll", hintAtMore, { passive: true });
  hintAtMore();
  byId("skipping")?.addEventListener("toggle", ({ target, newState }) => {
    byId("reason").value = byId("comment").value;
    if (newState === "open") (target.querySelector(":checked") ?? target.querySelector("input")).focus();
    else moveTo(current, { scroll: false });
  });
}

function startAnswering() {
  const first = isFinishing() ? questions.length : Math.max(questions.findIndex(isUnanswered), 0);
  // A rater who has begun goes back to where they stopped, unless a notice above must be read first.
  moveTo(first, { scroll: first > 0 && !form.querySelector(".notice:not([hidden])"), opening: true });
}

/** Show the state of saving that the outbox reports. Its constructor lists the states. */
function report(state, details) {
  clearTimeout(turnTimer);
  form.classList.toggle("sending", state === "saving" && isFinishing());
  if (questions[current]?.isAsked === false) moveTo(current); // Another tab has changed the answer that led here.
  if (state === "answered") return showAtRest(details);
  if (state === "saved") {
    document.querySelector("#heading .skipped")?.remove();
    return setStatus(say(openWords() ? "typingQuote" : form.dataset.status === "submitted" ? "changed" : "saved"));
  }
  if (!isFinishing()) byId("discard")?.removeAttribute("hidden");
  if (state === "saving") return byId("status").matches(".trouble") || setStatus(say("saving"));
  const isNew = setStatus(say(state, { kept: say(details.isKept ? "keptHere" : "keepOpen") }), { isTrouble: true });
  if (isNew && state === "signed-out") {
    const link = { href: form.dataset.signIn, textContent: say("signIn"), target: details.isKept ? "" : "_blank" };
    byId("status").append(" ", element("a", link));
  }
}

/** Set the status line, and return whether it changed. Setting the same text would make a screen reader repeat it. */
export function setStatus(text, { isTrouble = false } = {}) {
  const status = byId("status");
  status.classList.toggle("trouble", isTrouble);
  if (status.firstChild?.textContent === text) return false;
  status.textContent = text;
  return true;
}

/** Show the next page once the rater pauses, so that keys and clicks meant for this conversation miss the next. */
function showAtRest(page) {
  const isWriting = page.isAccepted && (document.activeElement.matches(TEXT_BOX) || Boolean(openWords()));
  if (!isWriting && performance.now() - lastInput > REST_MS) return show(page);
  if (page.isAccepted) {
    const outcome = say(outbox.action, form.dataset);
    setStatus(isWriting ? say("leaveText", { outcome }) : outcome);
  }
  turnTimer = setTimeout(() => showAtRest(page), 100);
}

/** The first box with typed words that are not yet a quote, if there is one. */
export const openWords = () => [...form.querySelectorAll(".words")].find((input) => input.value.trim());

/** Put the conversation that the server has sent in place of this one. Any other kind of page is loaded in full. */
function show({ url, html, isAccepted }) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const part = page.getElementById("rating-page");
  const isAlike = part?.lang === byId("rating-page").lang && page.getElementById("sheet").dataset.quotes === quoteSetting;
  if (!isAlike) {
    byId("rating-page").inert = true; // Take no more answers while the next page loads.
    return location.assign(url);
  }
  // DOMParser parses with scripting off, so the content of <noscript> would become real elements.
  part.querySelectorAll("noscript").forEach((one) => one.remove());
  const outcome = isAccepted && say(outbox.action, form.dataset);
  const wasInComment = document.activeElement.id === "comment";
  byId("rating-page").replaceWith(part);
  document.title = `${byId("heading").firstChild.textContent.trim()} · Attune`;
  if (url !== location.href) history.pushState(null, "", url);
  scrollTo(0, 0);
  open({ restore: isAccepted });
  document.dispatchEvent(new Event("attune:turned"));
  if (wasInComment) byId("comment").focus();
  if (outcome && !byId("status").textContent) setStatus(outcome);
  if (!isAccepted) form.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
}

/** Submit, skip or discard. If an answer, a quote or a reason is missing, point to that instead. */
export function finish(action) {
  for (let input; (input = openWords()); ) {
    if (action !== "submit") input.value = "";
    const objection = quoting.quoteTyped(input);
    if (!objection) continue;
    moveTo(questionAt(input).at);
    input.focus();
    return nudge(objection);
  }
  const missing = action === "submit" ? questions.filter(isUnanswered) : [];
  if (missing.length) return pointTo(missing);
  const unsupported = action === "submit" && quoting ? quoting.firstWithoutQuote() : -1;
  if (unsupported >= 0) {
    moveTo(unsupported);
    return nudge(say("needsQuote"));
  }
  const reason = form.querySelector("[name=skip_reason]");
  if (action === "skip" && !form.elements.skip_reason.value) {
    reason.setCustomValidity(say("chooseReason"));
    reason.reportValidity();
    return reason.setCustomValidity("");
  }
  if (action === "skip" && byId("other-reason").checked && !byId("comment").value.trim()) return byId("reason").focus();
  if (!isFinishing()) lastInput = -Infinity;
  form.querySelector(":popover-open")?.hidePopover();
  moveTo(questions.length, { scroll: false });
  outbox.finish(action);
}

// The time spent on a conversation counts only while the page is visible and the rater is active.
for (const type of ["keydown", "pointermove", "pointerdown", "scroll"]) {
  addEventListener(type, () => (lastActivity = performance.now()), { passive: true, capture: true });
}
setInterval(() => {
  if (document.hidden || performance.now() - lastActivity > IDLE_MS) return;
  form.elements.seconds.value = Number(form.elements.seconds.value) + 0.25;
}, 250);

addEventListener("online", () => outbox.send());
addEventListener("resize", hintAtMore);
addEventListener("popstate", () => location.hash || location.reload());
addEventListener("beforeunload", (event) => outbox.isAtRisk && event.preventDefault());
