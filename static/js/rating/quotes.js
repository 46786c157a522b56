// Quotes: words selected in a turn, or typed, as evidence for a question.
// The form's `quotes` field holds them. Offsets are in code points, as the server counts.
import { element, say, withStorage } from "../page.js";
import { byId, questionAt, questions, questionsOnShow } from "./questions.js";

const field = () => byId("sheet").elements.quotes;
const all = () => JSON.parse(field()?.value || "[]");
const length = (text) => [...text].length;
const quotesOf = (question) => all().filter((quote) => quote.question === question.key);

/** The index of the first question that lacks a required quote, or -1. An answer that says that nothing is there needs none. */
export function firstWithoutQuote() {
  if (byId("sheet").dataset.quotes !== "required") return -1;
  const quoted = new Set(all().map(({ question }) => question));
  return questions.findIndex(({ key, answer, dimension }) => !["", "na", dimension.absence].includes(answer) && !quoted.has(key));
}

/** Quote the selected words for this question, or else open its box for typing. Returns a message if that fails. */
export function quoteFor(question) {
  const words = selected();
  question.box.focus({ preventScroll: true });
  if (words) return add(question, words);
  const input = question.box.querySelector(".words");
  input.classList.add("open");
  input.focus();
}

/** Find the typed words in the conversation and quote them. Returns a message if that fails. */
export function quoteTyped(input) {
  const text = input.value.trim();
  const question = questionAt(input);
  if (text) {
    const turns = [".turn.rated", ".turn.supporter", ".turn"].flatMap((s) => [...document.querySelectorAll(`${s} p`)]);
    // Typed words may differ in case, spacing and apostrophes.
    const escaped = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const loose = new RegExp(escaped.replace(/\s+/g, "\\s+").replace(/['’]/g, "['’]"), "iu");
    const holder = turns.find((turn) => loose.test(turn.textContent));
    if (!holder) return say("notFound");
    const match = loose.exec(holder.textContent);
    const objection = add(question, placed(holder, match.input.slice(0, match.index), match[0]));
    if (objection) return objection;
  }
  input.value = "";
  input.classList.remove("open");
  keepTyped(input);
}

// Typed words are saved in the draft only once they are a quote. Until then, this tab's storage keeps them.
const typedKey = (input) => `attune-words:${input.form.elements.sheet.value}:${input.closest(".question").dataset.key}`;

export function keepTyped(input) {
  withStorage((store) => (input.value.trim() ? store.setItem(typedKey(input), input.value) : store.removeItem(typedKey(input))), "sessionStorage");
}

export function restoreTyped(within) {
  for (const input of within.querySelectorAll(".words:enabled")) {
    input.value ||= withStorage((store) => store.getItem(typedKey(input)), "sessionStorage") ?? "";
    input.classList.toggle("open", Boolean(input.value));
  }
}

export function drawQuotes() {
  if (!field()) return;
  drawChips(byId("sheet"));
  const byTurn = [];
  for (const quote of all()) (byTurn[quote.turn] ??= []).push(quote);
  document.querySelectorAll(".turn p").forEach((holder, at) => {
    if (byTurn[at + 1] || holder.firstElementChild) highlight(holder, byTurn[at + 1] ?? []);
  });
}

function drawChips(within) {
  const quotes = all();
  for (const box of within.querySelectorAll(".question")) {
    const list = box.querySelector(".picked");
    list.replaceChildren(...quotes.filter((quote) => quote.question === box.dataset.key).map(chip));
    list.hidden = !list.children.length;
    // Without a name the box is not sent. The server would otherwise take half-typed words for a quote.
    box.querySelector(".words").removeAttribute("name");
  }
}

document.addEventListener("attune:quoted", drawQuotes);
document.addEventListener("attune:built", ({ target }) => {
  drawChips(target);
  restoreTyped(target);
});
// A question that is no longer asked loses its quotes. They are saved with the answer that caused this.
document.addEventListener("attune:withdrawn", ({ detail: withdrawn }) => {
  for (const input of withdrawn.flatMap(({ box }) => box?.querySelector(".words") ?? [])) {
    input.value = "";
    quoteTyped(input);
  }
  const kept = JSON.stringify(all().filter((quote) => !withdrawn.some(({ key }) => key === quote.question)));
  if (kept === field().value) return;
  field().value = kept;
  drawQuotes();
});

/** The selected words and their offsets, or null if no words of a turn are selected. */
function selected() {
  const selection = getSelection();
  if (!selection.rangeCount || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  // A triple click or a drag can run past the turn's ends, so each turn's part is cut out.
  for (const holder of document.querySelectorAll(".turn p")) {
    if (!range.intersectsNode(holder)) continue;
    const part = new Range();
    part.selectNodeContents(holder);
    if (holder.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
    const upToEnd = part.toString();
    if (holder.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
    const text = part.toString().trimStart();
    if (text) return placed(holder, upToEnd.slice(0, -text.length), text.trimEnd());
  }
  return null;
}

function placed(holder, before, text) {
  const start = length(before);
  return { turn: Number(holder.closest(".turn").dataset.turn), start, end: start + length(text), text };
}

const isSame = (a, b) => ["question", "turn", "start", "end"].every((name) => a[name] === b[name]);

function add(question, words) {
  if (quotesOf(question).length >= byId("sheet").dataset.mostQuotes) return say("tooMany");
  const quote = { question: question.key, ...words };
  getSelection().removeAllRanges();
  store([...all().filter((other) => !isSame(other, quote)), quote]);
}

/** Put the quotes into the form. They are sorted as the server sorts them, so that its copy compares as equal. */
function store(quotes) {
  const order = (a, b) => (a.question > b.question) - (a.question < b.question) || a.turn - b.turn || a.start - b.start || a.end - b.end;
  field().value = JSON.stringify(quotes.sort(order));
  drawQuotes();
  field().dispatchEvent(new Event("input", { bubbles: true }));
}

function chip(quote) {
  const remove = element("button", { type: "button", className: "link", textContent: "×", ariaLabel: say("remove", quote) });
  remove.onclick = () => {
    remove.closest(".question").focus();
    store(all().filter((other) => !isSame(other, quote)));
  };
  const item = element("li");
  item.append(element("q", { dir: "auto", textContent: quote.text }), remove);
  return item;
}

function highlight(holder, quotes) {
  const points = [...holder.textContent];
  const edges = [...new Set([0, points.length, ...quotes.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const runs = edges.slice(1).map((to, at) => {
    const textContent = points.slice(edges[at], to).join("");
    const isQuoted = quotes.some(({ start, end }) => start < to && to <= end);
    return isQuoted ? element("mark", { textContent }) : textContent;
  });
  holder.replaceChildren(...runs);
}

// While words are selected, a bar offers the questions that are on show.
document.addEventListener("selectionchange", () => {
  const bar = byId("quoting");
  if (!bar) return;
  const words = selected();
  bar.hidden = !words;
  const buttons = (words ? questionsOnShow() : []).map((question) => {
    const className = `small${question.box.matches(".current") ? " primary" : ""}`;
    const button = element("button", { className, dir: "auto", textContent: question.dimension.label });
    button.onclick = () => {
      add(question, words);
      document.querySelector(".question.current, #submit").focus({ preventScroll: true });
    };
    return button;
  });
  bar.replaceChildren(bar.firstChild, ...buttons);
});
// Pressing a button would otherwise clear the selection first.
document.addEventListener("mousedown", (event) => event.target.closest("#quoting, #quote") && event.preventDefault());
