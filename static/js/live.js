// Pages that poll: live reports, their charts, and the page that shows a calculation's progress.

// hx-swap="patch" changes only what differs, so that the rest keeps its focus, selection and scroll.
htmx.defineExtension("patch", {
  handleSwap(style, target, fragment) {
    if (style !== "patch") return false;
    // A fold is made anew if a part without an id appears before it, so open it again by its id.
    const unfolded = [...target.querySelectorAll("details[id][open]")].map((fold) => fold.id);
    patch(target, fragment.firstElementChild);
    for (const id of unfolded) document.getElementById(id)?.toggleAttribute("open", true);
    watchCharts();
    return [target];
  },
});

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element) || shown.nodeName !== fresh.nodeName || shown.id !== fresh.id) return shown.replaceWith(fresh);
  if (shown.matches(".chart")) return updateChart(shown, fresh.querySelector("picture"));
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue; // The reader decides what is unfolded.
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
    else if (shown.getAttribute(name) !== fresh.getAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
  }
  const parts = [...shown.childNodes];
  const freshParts = [...fresh.childNodes];
  // A notice may appear or vanish at the top and shift the rest, so a child with an id is matched by its id.
  let at = 0;
  for (const freshPart of freshParts) {
    const same = freshPart.id ? parts.findIndex((part, index) => index >= at && part.id === freshPart.id) : parts[at]?.id ? -1 : at;
    if (!parts[same]) {
      shown.insertBefore(freshPart, parts[at] ?? null);
      continue;
    }
    for (const part of parts.slice(at, same)) part.remove();
    patch(parts[same], freshPart);
    at = same + 1;
  }
  for (const part of parts.slice(at)) part.remove();
}

// A chart's address changes with its figures. An image that is still loading is not replaced, or a busy
// study's chart would never appear. The browser shows the old image until the new one has arrived.
const nextPictures = new WeakMap();
const MOST_RETRIES = 5;

function updateChart(chart, picture) {
  const image = chart.querySelector("img");
  nextPictures.set(chart, picture);
  const address = picture.querySelector("img").getAttribute("src");
  if (!image.complete || image.getAttribute("src") === address) return;
  const sources = picture.querySelectorAll("source");
  chart.querySelectorAll("source").forEach((source, at) => (source.srcset = sources[at].srcset));
  image.setAttribute("src", address);
  chart.dataset.state = chart.dataset.state === "drawn" ? "redrawing" : "drawing";
}

function chartHasEnded(image) {
  const chart = image.closest(".chart");
  const retries = image.naturalWidth ? 0 : Number(chart.dataset.retries ?? 0) + 1;
  chart.dataset.retries = retries;
  chart.dataset.state = !retries ? "drawn" : retries > MOST_RETRIES ? "failed" : "drawing";
  if (nextPictures.has(chart)) updateChart(chart, nextPictures.get(chart));
  // Setting the same address loads it again.
  if (retries && retries <= MOST_RETRIES) setTimeout(() => image.complete && image.setAttribute("src", image.getAttribute("src")), 2000);
}

function watchCharts() {
  for (const chart of document.querySelectorAll(".chart:not([data-state])")) {
    const image = chart.querySelector("img");
    chart.dataset.state = "drawing";
    for (const event of ["load", "error"]) image.addEventListener(event, () => chartHasEnded(image));
    if (image.complete) chartHasEnded(image);
  }
}
watchCharts();

// Say so when a poll fails or is slow, so that old figures do not pass for live ones.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  for (const notice of document.querySelectorAll("[data-lost]")) notice.hidden = detail.successful;
  const live = document.getElementById("live");
  if (!live) return;
  detail.elt.toggleAttribute("data-updating", Boolean(detail.xhr.getResponseHeader("Attune-Updating")));
  const state = !detail.successful ? "lost" : document.querySelector("[data-updating]") ? "updating" : "";
  const text = { lost: "Not updating: reload the page", updating: "Updating…" }[state] ?? "Live";
  if (live.textContent === text) return;
  live.textContent = text;
  live.classList.toggle("lost", state === "lost");
});

// A calculation's ticket works only once, so remove it from the address, which the reader may share.
const here = new URL(location);
if (here.searchParams.has("ticket") && !document.querySelector("[hx-headers*=Attune-Progress]")) {
  here.searchParams.delete("ticket");
  history.replaceState(history.state, "", here);
}
document.addEventListener("htmx:load", ({ target }) => {
  const ready = target.querySelector("[data-follow]");
  if (ready) location.replace(ready.href); // Back then skips the progress page.
});
document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (history.length < 2) return;
  event.preventDefault();
  history.back();
});
