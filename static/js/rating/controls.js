// The rating page starts here. This file says what each key, tap and change of the form does.
//
// rate.html preloads every module that this one leads to, so that a browser fetches them together
// and not one after another. Add any new module there too.
import { say, withStorage } from "../page.js";
import { ANSWER, SLIDER, byId, choose, current, form, isInView, isUnanswered, moveTo, moveToStep, nearest, notApplicable, nudge, pick, questionAt, questions, scrollReading, standsAlone, startSlider, stepOf, takesSeveral, turnStep, typeKey } from "./questions.js";
import { finish, isFinishing, open, openWords, outbox, postponeTurning, quoting, setStatus } from "./saving.js";

const DOUBLE_TAP = { ms: 500, pixels: 24 };
let lastClick, lastEnter;

// Keys

/** A key's digit. The key's position decides, so that French and Arabic layouts need no Shift or switching. */
function digitOf({ key, code }) {
  if (/^Digit\d$/.test(code)) return code.at(-1);
  for (const zero of [0x30, 0x660, 0x6f0]) {
    const digit = key.charCodeAt(0) - zero;
    if (key.length === 1 && digit >= 0 && digit <= 9) return String(digit);
  }
  return key === "-" ? key : null;
}

/** Call `answer` if the current question can be seen. Otherwise scroll to it, so that nothing is answered unread. */
function answerInView(answer) {
  if (!questions[current] || isInView(questions[current])) return answer();
  moveTo(current);
  nudge(say("pressAgain"));
}

/** Leave a question that takes several options. Ticking nothing is no answer, so the rater must choose "None of these". */
function leaveOptions(question) {
  if (question.answer) return moveTo(question.at + 1);
  moveTo(question.at);
  nudge(say("needsAnswer"));
}

const MOVES = {
  ArrowDown: () => moveTo(current + 1),
  ArrowUp: () => moveTo(current - 1, { backwards: true }),
  Backspace: () => moveTo(current - 1, { backwards: true }),
  PageDown: () => scrollReading(1),
  PageUp: () => scrollReading(-1),
};
const SIDEWAYS = { ArrowLeft: () => turnStep(false), ArrowRight: () => turnStep(true) };
const LETTERS = {
  x: () => answerInView(notApplicable),
  q: () => byId("quote")?.click(),
  c: () => byId("comment").focus(),
  s: () => byId("skipping")?.showPopover(),
  b: () => byId("back")?.click(),
  n: () => byId("next")?.click(),
};

function leaveWords(input) {
  const objection = quoting.quoteTyped(input);
  if (objection) return nudge(objection);
  if (byId("status").textContent === say("typingQuote") && !openWords()) setStatus("");
  moveTo(current);
}

/** The function that a key press should run. Returns nothing if the browser should handle the key. */
function actionFor(event) {
  const { key, target } = event;
  const submit = () => event.repeat || byId("submit")?.click();
  if (target.id === "comment") {
    if (key === "Escape") return () => moveTo(current);
    return key === "Enter" && (event.ctrlKey || event.metaKey) ? submit : null;
  }
  if (target.matches(".words")) {
    if (key === "Escape") target.value = "";
    return ["Enter", "Escape"].includes(key) ? () => leaveWords(target) : null;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  if (document.querySelector(":popover-open")) {
    return key === "Enter" && !event.shiftKey && target.matches("[name=skip_reason], #reason") ? () => finish("skip") : null;
  }
  const isControl = target.closest("a, button:not(#submit), summary");
  if (key === "Enter" && isControl) return null;
  if (key === "Enter") return takesSeveral(questions[current]) && target.id !== "submit" ? () => event.repeat || leaveOptions(questions[current]) : submit;
  if (key === " " && !isControl && !target.matches(`${ANSWER}, #submit`)) {
    return () => scrollReading(event.shiftKey ? -1 : 1);
  }
  if (MOVES[key]) return target.matches("#reading, #guide") ? null : MOVES[key];
  if (SIDEWAYS[key]) return byId("steps") && !event.shiftKey && !target.matches(ANSWER) ? SIDEWAYS[key] : null;
  if (!byId("shortcuts").checked) return null;
  const digit = digitOf(event);
  const letter = /^[a-z]$/i.test(key) ? key.toLowerCase() : event.code.match(/^Key(.)$/)?.[1].toLowerCase();
  const namesSide = letter === "b" && byId("rating-page").matches(".comparing"); // A rater who means the answer B must not be taken back a pair.
  if (!digit && !namesSide && LETTERS[letter]) return LETTERS[letter];
  // The next question counts too, because a scale such as 0 to 10 waits a moment before it moves on.
  const takesLetters = questions.slice(current, current + 2).some(({ dimension }) => dimension.isCode);
  const pressed = digit ?? (takesLetters && letter);
  return pressed && (() => event.repeat || answerInView(() => typeKey(pressed, isFinishing())));
}

document.addEventListener("keydown", (event) => {
  if (byId("rating-page").inert) return;
  const isSecondEnter = event.key === "Enter" && lastEnter?.form !== form && event.timeStamp - lastEnter?.timeStamp < DOUBLE_TAP.ms;
  if (isSecondEnter) return event.preventDefault(); // A double press would also submit the next conversation.
  lastEnter = event.key === "Enter" ? { form, timeStamp: event.timeStamp } : null;
  if (!["Enter", "Control", "Meta"].includes(event.key)) postponeTurning();
  const action = event.isComposing ? null : actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// Pointer and form

/** Ignore the second tap of a double tap if the first has brought up another step or conversation. */
function dropSecondTap(event) {
  if (!event.detail) return; // A click that comes from the keyboard has a detail of 0.
  const { timeStamp, clientX: x, clientY: y } = event;
  const shown = form.querySelector(".step.shown") ?? form;
  const isSecond = lastClick && timeStamp - lastClick.timeStamp < DOUBLE_TAP.ms && Math.hypot(x - lastClick.x, y - lastClick.y) < DOUBLE_TAP.pixels;
  if (isSecond && shown !== lastClick.shown) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.type === "click") lastClick = { timeStamp, x, y, shown };
}
for (const type of ["mousedown", "click"]) addEventListener(type, dropSecondTap, { capture: true });
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button[name=action]")) postponeTurning();
});

document.addEventListener("submit", (event) => {
  if (event.target !== form) return;
  event.preventDefault();
  finish(event.submitter.value);
});
document.addEventListener("click", ({ target, detail, clientX }) => {
  if (target.id === "more") {
    scrollReading(1);
    return moveTo(current, { scroll: false });
  }
  if (target.id === "quote") return nearest() && nudge(quoting.quoteFor(nearest()));
  const turn = target.closest("#steps button, .turn")?.dataset.turn;
  if (turn && (target.closest("#steps") || getSelection().isCollapsed)) return moveToStep(stepOf(turn));
  const question = questionAt(target);
  if (!question) return;
  if (target.closest(".move-on")) return leaveOptions(question);
  if (target.matches(SLIDER) && detail) startSlider(target, clientX);
  // A click comes before its input event. Take the answer now, since it decides which question is next.
  if (target.matches("[type=checkbox]") && target.matches(ANSWER)) pick(question, target.value);
  else if (target.matches("[type=radio]") && target.value !== question.answer) choose(question, target.value);
  // Arrow keys within a scale also click, with a detail of 0. They should stay on the question.
  if (detail && target.matches(".scale input") && question.answer && standsAlone(question, target.value)) {
    // A question that has only now appeared may be out of view.
    moveTo(question.at + 1, { scroll: questions[question.at + 1]?.dimension.onlyIf.length > 0 });
  } else if (!target.closest("details, input, select")) moveTo(question.at, { scroll: false });
});
document.addEventListener("focusin", ({ target }) => {
  const question = questionAt(target);
  if (question && question.at !== current) moveTo(question.at, { scroll: false, focus: false });
});
document.addEventListener("change", ({ target }) => target.matches(".words") && nudge(quoting.quoteTyped(target)));
function save(names) {
  nudge("");
  // A rater who answers after choosing Skip or Discard has changed their mind. And a change after
  // Submit can bring up a further question, which must be answered before submitting again.
  const isDraftAgain = isFinishing() && (outbox.action !== "submit" || questions.some(isUnanswered));
  outbox.changed({ names, action: isDraftAgain ? "draft" : outbox.action });
}
document.addEventListener("attune:answered", ({ detail }) => save(detail));
document.addEventListener("input", ({ target }) => {
  const isNewAnswer = target.matches(`${ANSWER}:not([type=checkbox])`) && target.value !== questionAt(target).answer;
  if (isNewAnswer) return choose(questionAt(target), target.value);
  if (target.id === "reason") byId("comment").value = target.value;
  if (target.name === "quotes") {
    save([]);
  } else if (target.matches("#comment, #reason")) {
    if (outbox.action === "discard") outbox.finish("draft");
    else outbox.changed({ isTyping: true });
  } else if (target.matches(".words")) {
    quoting.keepTyped(target);
    if (!byId("status").matches(".trouble")) setStatus(openWords() ? say("typingQuote") : "");
  }
});

byId("shortcuts").checked = withStorage((store) => store.getItem("attune:shortcuts")) !== "false";
byId("shortcuts").onchange = ({ target }) => withStorage((store) => store.setItem("attune:shortcuts", target.checked));

open({ restore: true });
