// The rating page's questions: their answers, which question is current, and which turn is on show.
//
// A "step" holds the questions on one turn, or on the whole conversation.
import { element, say } from "../page.js";

export const ANSWER = ".scale :is(input, select)";
export const SLIDER = ".scale [type=range]";
const PAUSE_MS = 700; // How long to wait for a second digit.

export const byId = (id) => document.getElementById(id);

// Other modules read these three. Only this module changes them.
export let form, questions;
export let current; // an index into `questions`. One past the last question is the Submit button.
let typed = ""; // the digits typed so far for the current question
let typedTimer;

/** Call this whenever a conversation's form has been put on the page. */
export function findQuestions() {
  form = byId("sheet");
  questions = [...form.querySelectorAll(".question")];
}

/** The current question, or the last one while the Submit button is current. */
export const nearest = () => questions[current] ?? questions.at(-1);

// Answers

export const answerOf = (question) => question.querySelector(".scale :checked")?.value ?? "";
export const isUnanswered = (question) => !answerOf(question);

/** The values that a question accepts, including "na" if it allows that. A disabled question accepts none. */
function choicesOf(question) {
  const choices = question && !question.disabled ? question.querySelectorAll(".scale :is([type=radio], option)") : [];
  return [...choices].map(({ value }) => value).filter(Boolean);
}

export const pointsOf = (question) => choicesOf(question).filter((value) => value !== "na");

export function choose(question, value) {
  question.form.elements[`q-${question.dataset.key}`].value = value;
  question.querySelector(".scale :checked").closest("input, select").dispatchEvent(new Event("input", { bubbles: true }));
}

/** Take a click at `x` as a slider's answer. If the click does not move the thumb, no input event fires. */
export function startSlider(slider, x) {
  const question = slider.closest(".question");
  if (answerOf(question) === slider.value) return;
  const { left, right, width } = slider.getBoundingClientRect();
  const share = (document.dir === "rtl" ? right - x : x - left) / width;
  slider.value = Number(slider.min) + share * (slider.max - slider.min);
  choose(question, slider.value);
}

/** Move each slider to its answer, and show the submitted value beside an answer that differs. */
export function drawAnswers() {
  for (const slider of document.querySelectorAll(".scale [type=range]")) slider.value = answerOf(slider.closest(".question"));
  for (const tag of document.querySelectorAll(".question .submitted")) tag.hidden = tag.dataset.value === answerOf(tag.closest(".question"));
}

/**
 * Answer the current question with a typed digit, and move on once the number is complete.
 *
 * On a scale such as 0 to 10, "1" may be the start of "10", so moving on waits a moment. On a slider
 * most numbers have two digits, so it waits until no digit can follow or the rater moves on.
 */
export function typeDigit(digit, isFinishing) {
  const points = pointsOf(questions[current]);
  const hasSlider = questions[current]?.querySelector(SLIDER);
  const matches = points.filter((point) => point.startsWith(typed + digit));
  if (!matches.length) {
    if (typed && !hasSlider) {
      moveTo(current + 1);
      return typeDigit(digit, isFinishing);
    }
    if (digit === "0" && !typed && notApplicable()) return;
    typed = "";
    if (!points.length) return nudge(say(isFinishing ? "sending" : "atEnd"));
    return nudge(say("range", { low: points[0], high: points.at(-1) }));
  }
  typed += digit;
  clearTimeout(typedTimer);
  if (!matches.includes(typed)) return;
  choose(questions[current], typed);
  if (matches.length === 1) moveTo(current + 1);
  else if (!hasSlider) typedTimer = setTimeout(() => moveTo(current + 1), PAUSE_MS);
}

/** Answer the current question with "not applicable" and move on. Returns false if it has no such choice. */
export function notApplicable() {
  if (!choicesOf(questions[current]).includes("na")) return false;
  choose(questions[current], "na");
  moveTo(current + 1);
  return true;
}

/** Show a hint at the current question, such as why a key did nothing. An empty text removes the hint. */
export function nudge(textContent) {
  form.querySelector(".nudge")?.remove();
  if (textContent) nearest()?.append(element("p", { className: "nudge", role: "alert", textContent }));
}

// Moving between questions

/** Make the question at this index the current one, and show its guidance and its turn. */
export function moveTo(index, { scroll = true, focus = true, opening = false } = {}) {
  current = Math.min(Math.max(index, 0), questions.length);
  typed = "";
  clearTimeout(typedTimer);
  form.querySelector(".nudge")?.remove();
  questions.forEach((question, at) => question.classList.toggle("current", at === current));
  const question = questions[current];
  if (nearest()) byId("guide").replaceChildren(nearest().querySelector("details div").cloneNode(true));
  const isNewStep = showStepOf(nearest());
  const target = question ?? byId("submit");
  if (focus) target?.focus({ preventScroll: true });
  if (isNewStep && !opening) nearest().closest(".step").scrollIntoView({ block: "start" });
  if (scroll) target?.scrollIntoView({ block: "nearest" });
}

export function moveToStep(step) {
  if (step?.matches(".step")) moveTo(questions.indexOf(entryOf(step)));
}

export function turnStep(forward) {
  const step = form.querySelector(".step.shown");
  moveToStep(forward === (document.dir !== "rtl") ? step.nextElementSibling : step.previousElementSibling);
}

/** Whether most of the question can be seen. A question taller than its pane need only fill most of the pane. */
export function isInView(question) {
  const [own, pane] = [question, question.closest(".questions")].map((one) => one.getBoundingClientRect());
  const seen = Math.min(own.bottom, pane.bottom, innerHeight) - Math.max(own.top, pane.top, 0);
  return seen >= 0.75 * Math.min(own.height, pane.height, innerHeight);
}

/** Show the step that holds this question. Returns whether another step was shown before. */
function showStepOf(question) {
  const step = question?.closest(".step");
  const bar = document.getElementById("steps");
  if (!bar || !step) return false;
  const own = `[data-turn="${step.dataset.turn}"]`;
  if (bar.querySelector(own).hasAttribute("aria-current")) return false;

  document.querySelector(".step.shown")?.classList.remove("shown");
  step.classList.add("shown");
  bar.querySelector("[aria-current]")?.removeAttribute("aria-current");
  bar.querySelector(own).setAttribute("aria-current", "step");
  bar.scrollTop = bar.querySelector(own).offsetTop - bar.clientHeight / 2;
  document.querySelector(".turn.rated")?.classList.remove("rated");
  const turn = document.querySelector(`.turn${own}`);
  turn?.classList.add("rated");
  if (turn) bringIntoView(turn);
  return true;
}

export function markAnsweredSteps() {
  const buttons = document.querySelectorAll("#steps button");
  const steps = document.querySelectorAll(".step");
  buttons.forEach((button, at) => {
    const isDone = ![...steps[at].querySelectorAll(".question")].some(isUnanswered);
    button.classList.toggle("done", isDone);
    button.querySelector("span").hidden = !isDone;
  });
}

/** The question to move to on entering a step: its first unanswered question, or else its first question. */
function entryOf(step) {
  const own = [...(step?.querySelectorAll(".question") ?? [])];
  return own.find(isUnanswered) ?? own[0];
}

// The pane that shows the conversation

/** Scroll to a turn, and also show the turn before it as far as both fit. */
function bringIntoView(turn) {
  const reading = document.getElementById("reading");
  const top = (of) => of.getBoundingClientRect().top - reading.getBoundingClientRect().top + reading.scrollTop;
  const withQuestion = top(turn.previousElementSibling ?? turn) - 64;
  const whole = top(turn) + turn.offsetHeight + 64 - reading.clientHeight;
  reading.scrollTop = Math.min(Math.max(withQuestion, whole), top(turn) - 16);
}

/** Show the button that says there is more to read, unless the conversation is scrolled to its end. */
export function hintAtMore() {
  const { scrollHeight, scrollTop, clientHeight } = byId("reading");
  byId("more").hidden = scrollHeight - scrollTop - clientHeight < 56;
}

export function scrollReading(direction) {
  const reading = byId("reading");
  const box = reading.scrollHeight > reading.clientHeight ? reading : document.scrollingElement;
  box.scrollBy({ top: direction * box.clientHeight * 0.8 });
}
