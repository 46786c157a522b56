// The chat page: sending a message until the server has it, and showing the reply as it is written.
import { csrfToken, element, say, withStorage } from "./page.js";

const RETRY_MS = 1500;
const TIMEOUT_MS = 15_000; // The server sends an event at least every five seconds.
const SLOW_MS = 10_000; // After this long without a new word, the page says that the reply is slow.

const byId = (id) => document.getElementById(id);
const form = byId("composer");
const box = byId("message");
const storageKey = `attune:${form.dataset.study}:${form.elements.key.value}`;
let unsent = null; // the message that the server has not yet confirmed: its position and text
let again = null; // the failed reply for which the server has not yet confirmed another try
let events, timer, grewAt;

/** Keep the typed text and update its count. Only this tab keeps it, so that the computer's next user cannot read it. */
function keep() {
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify({ typed: box.value, unsent })), "sessionStorage");
  const [count, most] = [[...box.value.trim()].length, Number(form.dataset.most)];
  Object.assign(byId("count"), { hidden: count < 0.8 * most, textContent: `${count} / ${most}` });
  byId("count").classList.toggle("over", count > most);
}

/** Show the sentence with this name. Setting the same text again would make a screen reader repeat it. */
function setStatus(name) {
  const text = name ? say(name) : "";
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

/** Make a change, and stay at the end of the chat unless the reader has scrolled up. */
function atEnd(change, always = false) {
  const scrolled = byId("scrolled");
  const wasAtEnd = scrolled.scrollHeight - scrolled.scrollTop - scrolled.clientHeight < 80;
  change();
  if (wasAtEnd || always) scrolled.scrollTop = scrolled.scrollHeight;
}

function later(action, milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

/** Send any unsent message or request for a retry, and show the chat as the server has it. */
async function sync() {
  clearTimeout(timer);
  events?.close();
  const [sent, tried] = [unsent, again];
  const reply = await ask(sent ? { key: form.elements.key.value, position: sent.position, message: sent.text } : tried);
  if (sent !== unsent || tried !== again) return; // A later call of sync has taken over, with something newer to send.
  if (reply.trouble) {
    setStatus(reply.trouble === "offline" && sent ? "unsent" : reply.trouble);
    return later(sync, RETRY_MS);
  }
  const thread = new DOMParser().parseFromString(reply.html, "text/html").getElementById("thread");
  if (sent && !(thread && reply.isAccepted)) box.value = `${sent.text}\n${box.value}`.trim();
  unsent = again = null;
  byId("end").disabled = false;
  keep();
  if (reply.isGone || (thread && thread.dataset.key !== form.elements.key.value)) return showGone();
  if (!thread) return location.assign(reply.url);
  const wasWaiting = Boolean(sent || tried || byId("thread").dataset.events);
  const hadFocus = byId("thread").contains(document.activeElement);
  atEnd(() => byId("thread").replaceWith(thread), Boolean(sent));
  if (hadFocus) byId("scrolled").focus();
  if (wasWaiting && reply.isAccepted && !thread.dataset.events) announce();
  follow();
}

/** Clear the page, because the chat was withdrawn in another tab or someone else has signed in. */
function showGone() {
  for (const id of ["thread", "announced"]) byId(id).replaceChildren();
  for (const button of document.querySelectorAll("main button")) button.disabled = true;
  setStatus("gone");
}

async function ask(fields) {
  try {
    const response = await fetch(form.action, {
      ...(fields && { method: "POST", body: new URLSearchParams(fields) }),
      headers: { "X-Requested-With": "fetch", "X-CSRFToken": csrfToken() },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if ([401, 403].includes(response.status)) return { trouble: "signedOut" };
    if (response.status === 404) return { isGone: true };
    // Only a response with Attune's header counts, since a Wi-Fi sign-in page also answers 200.
    if (!response.headers.has("X-Attune")) return { trouble: "offline" };
    return { isAccepted: response.ok, url: response.url, html: await response.text() };
  } catch {
    return { trouble: "offline" };
  }
}

/** Have a screen reader read the finished reply. It is not read while it grows. */
function announce() {
  const parts = document.querySelectorAll("#said > :last-child > :is(.speaker, p, .notice), #limit");
  byId("announced").textContent = [...parts].map((part) => part.textContent).join(" \n");
}

/** Show the reply that is being written, if any, as the server's events bring its words. */
function follow() {
  const address = byId("thread").dataset.events;
  grewAt = address && (grewAt ?? Date.now());
  if (!address) return setStatus("");
  const showPace = () => setStatus(Date.now() - grewAt > SLOW_MS ? "overdue" : "writing");
  showPace();
  const words = document.querySelector("[aria-busy] p");
  let isAsking = false;
  later(sync, TIMEOUT_MS);
  events = new EventSource(address);
  events.onmessage = ({ data }) => {
    const { isBusy, text, add } = JSON.parse(data);
    if (!isBusy) return sync();
    isAsking = false;
    later(sync, TIMEOUT_MS);
    const now = text ?? words.textContent + add;
    if (now !== words.textContent) {
      grewAt = Date.now();
      atEnd(() => (words.textContent = now));
    }
    showPace();
  };
  // The browser asks again by itself. If no event follows soon, the connection is lost.
  events.onerror = () => {
    if (!isAsking) later(sync, 3 * RETRY_MS);
    isAsking = true;
  };
}

function send(message) {
  unsent = message;
  byId("end").disabled = true; // Ending the chat would leave the message behind.
  keep();
  if (message.position === Number(byId("thread").dataset.position)) {
    const bubble = element("li", { className: "turn seeker" });
    bubble.append(element("p", { dir: "auto", textContent: message.text }));
    atEnd(() => byId("said").append(bubble), true);
  }
  setStatus("sending");
  sync();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = box.value.trim();
  if (!text || unsent || byId("send").disabled) return;
  if (byId("thread").dataset.events) return setStatus("wait");
  box.value = "";
  box.focus();
  send({ position: Number(byId("thread").dataset.position), text });
});

// Without a connection, sending "Try again" or "End" as a plain form would show the browser's error page.
// So a retry goes through sync, and the chat is ended only once the server is known to answer.
let mayEnd = false;
byId("actions").addEventListener("submit", async (event) => {
  if (mayEnd) return (mayEnd = false);
  event.preventDefault();
  const { target, submitter } = event;
  if (submitter.name === "again") {
    again = { again: submitter.value };
    setStatus("sending");
    return sync();
  }
  const { trouble } = await ask();
  if (!byId("ending").matches(":popover-open")) return; // The participant chose to keep chatting meanwhile.
  mayEnd = !trouble;
  if (mayEnd) return target.requestSubmit(submitter);
  byId("ending").hidePopover();
  setStatus(trouble === "offline" ? "notEnded" : trouble);
});

box.addEventListener("input", keep);
box.addEventListener("keydown", (event) => {
  const hasKeyboard = matchMedia("(hover: hover)").matches;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
  event.preventDefault();
  form.requestSubmit();
});

const kept = withStorage((storage) => JSON.parse(storage.getItem(storageKey)), "sessionStorage") || {};
box.required = false; // A double click on Send would otherwise complain that the box is empty.
box.value ||= kept.typed ?? "";
atEnd(() => {}, true);
if (matchMedia("(hover: hover)").matches) box.focus();
if (kept.unsent) send(kept.unsent);
else follow();
keep();
