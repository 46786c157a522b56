// The rating page's questions: their answers, which question is current, and which turn is on show.
//
// A "step" holds the questions on one turn, or on the whole conversation. The answers are kept here
// and drawn into the page, which holds only a few steps of a long conversation. So a key press
// touches one step, however many there are.
import { element, say } from "../page.js";

export const ANSWER = ".scale :is(input, select)";
export const SLIDER = ".scale [type=range]";
const PAUSE_MS = 700; // How long to wait for a second digit.
const SEPARATOR = "|"; // between the keys of an answer's options

export const byId = (id) => document.getElementById(id);

// Other modules read these three. Only this module changes them.
export let form, questions;
export let current; // an index into `questions`. One past the last question is the Submit button.
let steps, byName;
let shown; // the step that is on show
let explained; // the dimension whose guidance is on show
let submitted; // the answers that were submitted earlier, by their fields' names
let typed = ""; // the digits typed so far for the current question
let typedTimer;

/**
 * Call this whenever a conversation's form has been put on the page.
 *
 * Returns the answers that the rater clicked before this script had loaded, as [question, value].
 */
export function findQuestions() {
  form = byId("sheet");
  submitted = JSON.parse(form.dataset.submitted);
  [questions, steps, shown, explained] = [[], [], null, null];
  const dimensions = JSON.parse(form.dataset.dimensions).map((one) => ({ ...one, labels: new Map(one.labels) }));
  const carried = JSON.parse(form.elements.answers?.value ?? "{}");
  const turns = [...document.querySelectorAll(".turn")].map((said, at) => ({ turn: at + 1, said, place: said.classList.contains("seeker") ? "seeker" : "supporter" }));
  for (const step of [...turns, { turn: 0, place: "whole" }]) {
    step.questions = dimensions.filter(({ places }) => places.includes(step.place)).map((dimension, at) => {
      const key = step.turn ? `${dimension.key}-${step.turn}` : dimension.key;
      return { key, name: `q-${key}`, dimension, step, at: questions.length + at, answer: carried[`q-${key}`] ?? "" };
    });
    questions.push(...step.questions);
    if (step.questions.length) steps.push(step);
  }
  byName = new Map(questions.map((question) => [question.name, question]));
  const early = [];
  for (const box of form.querySelectorAll(".step")) {
    const step = stepOf(box.dataset.turn);
    attach(step, box);
    for (const question of step.questions) {
      const valueOf = (selector) => [...question.box.querySelectorAll(selector)].map(({ value }) => value).join(SEPARATOR);
      question.answer = valueOf(".scale :is([checked], [selected])");
      if (valueOf(".scale :checked") !== question.answer) early.push([question, valueOf(".scale :checked")]);
    }
  }
  if (byId("steps")) byId("steps").replaceChildren(...steps.map(buttonFor));
  for (const step of steps) {
    applyConditions(step);
    draw(step);
  }
  return early;
}

export const stepOf = (turn) => steps.find((step) => step.turn === Number(turn));
export const questionAt = (target) => byName.get(`q-${target.closest(".question")?.dataset.key}`);
export const questionsOnShow = () => shown?.questions.filter(({ isAsked }) => isAsked) ?? [];

/** The current question, or the last one while the Submit button is current. */
export const nearest = () => questions[current] ?? questions.findLast(({ isAsked }) => isAsked);

// Answers

export const isUnanswered = ({ isAsked, answer }) => isAsked && !answer;
export const takesSeveral = (question) => question?.dimension.control === "checkboxes";
const keysOf = (answer) => (answer ? answer.split(SEPARATOR) : []);
const inWords = ({ labels }, answer) => keysOf(answer).map((key) => labels.get(key) ?? key).join(", ");

/** Whether this option is a whole answer, as every option is unless several can be ticked. */
export const standsAlone = (question, key) => !takesSeveral(question) || ["na", question.dimension.absence].includes(key);

/** The answers by their fields' names, for the outbox. */
export const answers = {
  names: () => [...byName.keys()],
  get: (name) => byName.get(name)?.answer ?? "",
  /** Set these answers. Returns the names of the answers that were withdrawn as a result. */
  fill(values) {
    const changed = Object.keys(values).flatMap((name) => byName.get(name) ?? []);
    for (const question of changed) question.answer = values[question.name];
    return [...new Set(changed.map(({ step }) => step))].flatMap((step) => {
      const withdrawn = applyConditions(step);
      draw(step);
      if (withdrawn.length) form.dispatchEvent(new CustomEvent("attune:withdrawn", { bubbles: true, detail: withdrawn }));
      return withdrawn.map(({ name }) => name);
    });
  },
};

/** Decide which of a step's questions are asked, as `asked_after` does on the server. Returns those that no longer are. */
function applyConditions(step) {
  const isMet = ([key, wanted]) => keysOf(step.questions.find(({ dimension }) => dimension.key === key)?.answer).some((one) => wanted.includes(one));
  const withdrawn = [];
  for (const question of step.questions) {
    const isAsked = question.dimension.onlyIf.every(isMet);
    if (!isAsked && (question.isAsked || question.answer)) withdrawn.push(question);
    question.isAsked = isAsked;
    if (!isAsked) Object.assign(question, { answer: "", isMissed: false });
  }
  return withdrawn;
}

/** Give the rater's answer to a question. A screen reader is told `news`, and of any question that comes or goes. */
export function choose(question, value, news = []) {
  const before = question.step.questions.map(({ isAsked }) => isAsked);
  const names = [question.name, ...answers.fill({ [question.name]: value })];
  const changed = question.step.questions.filter(({ isAsked }, at) => isAsked !== before[at]);
  const said = changed.map(({ isAsked, dimension }) => say(isAsked ? "appeared" : "withdrawn", { question: dimension.label }));
  byId("announcement").textContent = [...news, ...said].join(". ");
  form.dispatchEvent(new CustomEvent("attune:answered", { bubbles: true, detail: names }));
}

/** Choose an option, or tick or untick it if the question takes several. "None of these" and "N/A" untick all others. */
export function pick(question, key, { aloud = false } = {}) {
  const picked = takesSeveral(question) ? keysOf(question.answer) : [];
  const isOff = picked.includes(key);
  const others = picked.filter((one) => one !== key && !standsAlone(question, one) && !standsAlone(question, key));
  const news = aloud ? [say(isOff ? "notChosen" : "chosen", { option: inWords(question.dimension, key) })] : [];
  choose(question, (isOff ? others : [...others, key]).join(SEPARATOR), news);
}

/** The values that a question on show accepts, including "na" if it allows that. A disabled question accepts none. */
function choicesOf(question) {
  const choices = question && !question.box.disabled ? question.box.querySelectorAll(".scale :is([type=radio], [type=checkbox], option)") : [];
  return [...choices].map(({ value }) => value).filter(Boolean);
}

/** Take a click at `x` as a slider's answer. If the click does not move the thumb, no input event fires. */
export function startSlider(slider, x) {
  const question = questionAt(slider);
  if (question.answer === slider.value) return;
  const { left, right, width } = slider.getBoundingClientRect();
  const share = (document.dir === "rtl" ? right - x : x - left) / width;
  slider.value = Number(slider.min) + share * (slider.max - slider.min);
  choose(question, slider.value);
}

/** Answer the current question with a typed digit or letter. */
export function typeKey(key, isFinishing) {
  const question = questions[current];
  if (!question?.dimension.isCode) return typeDigit(key, isFinishing);
  if (question.box.disabled) return;
  const input = question.box.querySelector(`[aria-keyshortcuts="${key}" i]`);
  if (!input) return (key === "0" && notApplicable()) || nudge(say("useKey"));
  if (standsAlone(question, input.value)) return answerAndMoveOn(input.value);
  pick(question, input.value, { aloud: true });
}

function answerAndMoveOn(key) {
  const question = questions[current];
  choose(question, key, question.dimension.isCode ? [say("chosen", { option: inWords(question.dimension, key) })] : []);
  moveTo(current + 1);
}

/**
 * Answer the current scale with a typed digit, and move on once the number is complete.
 *
 * On a scale such as 0 to 10, "1" may be the start of "10", so moving on waits a moment. On a slider
 * most numbers have two digits, so it waits until no digit can follow or the rater moves on.
 */
function typeDigit(digit, isFinishing) {
  const points = choicesOf(questions[current]).filter((value) => value !== "na");
  const hasSlider = questions[current]?.box.querySelector(SLIDER);
  const matches = points.filter((point) => point.startsWith(typed + digit));
  if (!matches.length) {
    if (typed && !hasSlider) {
      moveTo(current + 1);
      return typeKey(digit, isFinishing);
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
  answerAndMoveOn("na");
  return true;
}

/** Show a hint at the current question, such as why a key did nothing. An empty text removes the hint. */
export function nudge(textContent) {
  form.querySelector(".nudge")?.remove();
  if (textContent) nearest()?.box.append(element("p", { className: "nudge", role: "alert", textContent }));
}

/** Mark these unanswered questions, and go to the first. */
export function pointTo(missing) {
  for (const question of missing) {
    question.isMissed = true;
    question.box?.classList.add("missing");
  }
  moveTo(missing[0].at);
  nudge(say("needsAnswer"));
}

// Drawing

/** Show a step's answers: in its controls, on its button, and as codes beside its turn in the conversation. */
function draw(step) {
  for (const question of step.box ? step.questions : []) {
    const { box, answer, name, dimension } = question;
    box.classList.toggle("unasked", !question.isAsked);
    box.classList.toggle("missing", Boolean(question.isMissed));
    for (const control of box.querySelectorAll(ANSWER)) {
      if (control.matches("select, [type=range]")) control.value = answer;
      else control.checked = keysOf(answer).includes(control.value);
    }
    const tag = box.querySelector(".submitted");
    if (!tag) continue;
    if (submitted[name]) tag.querySelector("bdi").textContent = inWords(dimension, submitted[name]);
    tag.hidden = !tag.querySelector("bdi").textContent || String(keysOf(submitted[name]).sort()) === String(keysOf(answer).sort()) && Boolean(answer);
  }
  const isDone = !step.questions.some(isUnanswered);
  if (step.button && isDone !== step.button.classList.contains("done")) {
    step.button.classList.toggle("done", isDone);
    step.button.ariaLabel = isDone ? `${step.button.textContent} ${say("answered")}` : null;
  }
  if (!step.said) return;
  step.codes?.forEach((code) => code.remove());
  step.codes = step.questions.filter(({ dimension, answer }) => dimension.isCode && answer).map(({ dimension, answer }) => {
    const isVague = ["na", dimension.absence].includes(answer);
    return element("bdi", { className: "tag code", textContent: (isVague ? `${dimension.label}: ` : "") + inWords(dimension, answer) });
  });
  step.said.firstElementChild.append(...step.codes);
}

/** Make a step's button. Tab stops only at the button of the step on show, since there may be hundreds. */
function buttonFor(step) {
  step.button = element("button", { type: "button", tabIndex: -1, textContent: step.turn || say("whole") });
  step.button.dataset.turn = step.turn;
  return step.button;
}

function attach(step, box) {
  const own = box?.querySelectorAll(".question");
  step.box = box;
  step.questions.forEach((question, at) => (question.box = own?.[at]));
}

/** Put a step into the page, as a copy of the server's blank step, in whose names 0 stands for the turn. */
function build(step) {
  const box = document.importNode(byId(`blank-${step.place}`).content.firstElementChild, true);
  for (const name of ["id", "name", "data-key", "aria-labelledby"]) {
    for (const one of box.querySelectorAll(`[${name}]`)) one.setAttribute(name, one.getAttribute(name).replace(/-0(?=-text| |$)/g, `-${step.turn}`));
  }
  box.dataset.turn = step.turn;
  if (step.turn) {
    box.querySelector("h2").textContent = say("turn", step);
    box.querySelector(".excerpted").textContent = step.said.querySelector("p").textContent;
  } else box.querySelector(".excerpted").remove();
  attach(step, box);
  step.isBuilt = true;
  draw(step);
  form.querySelector(".questions").append(box);
  box.dispatchEvent(new Event("attune:built", { bubbles: true }));
}

// Moving between questions

/**
 * Make the question at this index the current one, and show its guidance and its turn.
 *
 * If that question is not asked, go on to the next that is, or with `backwards` to the one before.
 */
export function moveTo(index, { scroll = true, focus = true, opening = false, backwards = false } = {}) {
  current = Math.min(Math.max(index, 0), questions.length);
  while (questions[current]?.isAsked === false) current += backwards ? -1 : 1;
  typed = "";
  clearTimeout(typedTimer);
  form.querySelector(".nudge")?.remove();
  form.querySelector(".question.current")?.classList.remove("current");
  const near = nearest();
  const isNewStep = near && showStep(near.step);
  questions[current]?.box.classList.add("current");
  if (near && near.dimension !== explained) byId("guide").replaceChildren(near.box.querySelector("details div").cloneNode(true));
  explained = near?.dimension;
  const target = questions[current]?.box ?? byId("submit");
  if (focus) target?.focus({ preventScroll: true });
  if (isNewStep && near.step.said) bringIntoView(near.step.said);
  if (isNewStep) byId("steps").scrollTop = near.step.button.offsetTop - byId("steps").clientHeight / 2;
  if (isNewStep && !opening) near.step.box.scrollIntoView({ block: "start" });
  if (scroll) target?.scrollIntoView({ block: "nearest" });
}

/** Go to another step: to its first unanswered question, or else to its first question. */
export function moveToStep(step) {
  if (step && step !== shown) moveTo((step.questions.find(isUnanswered) ?? step.questions[0]).at);
}

export function turnStep(forward) {
  moveToStep(steps[steps.indexOf(shown) + (forward === (document.dir !== "rtl") ? 1 : -1)]);
}

/** Whether most of the question can be seen. A question taller than its pane need only fill most of the pane. */
export function isInView({ box }) {
  const [own, pane] = [box, box.closest(".questions")].map((one) => one.getBoundingClientRect());
  const seen = Math.min(own.bottom, pane.bottom, innerHeight) - Math.max(own.top, pane.top, 0);
  return seen >= 0.75 * Math.min(own.height, pane.height, innerHeight);
}

/** Show this step in place of another. Returns false if it is already on show, or is the page's only step. */
function showStep(step) {
  const before = shown;
  shown = step;
  if (step === before || !step.button) return false;
  form.querySelector(".step.shown")?.classList.remove("shown");
  if (before) {
    before.button.removeAttribute("aria-current");
    before.button.tabIndex = -1;
    before.said?.classList.remove("rated");
  }
  // A step with a half-typed quote stays in the page, so that Submit can point to those words.
  if (before?.isBuilt && ![...before.box.querySelectorAll(".words")].some(({ value }) => value.trim())) {
    before.box.remove();
    attach(before, null);
  }
  if (!step.box) build(step);
  step.box.classList.add("shown");
  step.button.setAttribute("aria-current", "step");
  step.button.tabIndex = 0;
  step.said?.classList.add("rated");
  return true;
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
