// The Details page. The address holds what is open and chosen, so that Back, a reload and a link show the same.

const report = document.getElementById("report");

// Returns the part of a query that this page changes: `open`, and choices such as `pairs-dimension`.
function choicesIn(query) {
  return JSON.stringify([...query].filter(([name]) => name === "open" || name.includes("-")).sort());
}

function choose(change) {
  const here = new URL(location);
  const before = choicesIn(here.searchParams);
  change(here.searchParams);
  if (choicesIn(here.searchParams) === before) return;
  history.replaceState(history.state, "", here);
  htmx.trigger(report, "chosen");
}

// A poll asks for what the address says. The revision counts as seen only if the page already shows that.
report.addEventListener("htmx:configRequest", ({ detail }) => {
  const shown = new URLSearchParams(report.getAttribute("hx-get"));
  const wanted = new URLSearchParams(location.search);
  wanted.set("seen", (choicesIn(wanted) === choicesIn(shown) ? "" : "before-") + shown.get("seen"));
  detail.path = `?${wanted}`;
});

report.addEventListener("toggle", ({ target }) => {
  if (!target.matches(".topic")) return;
  choose((query) => {
    query.delete("open");
    for (const topic of report.querySelectorAll(".topic[open]")) query.append("open", topic.id);
  });
}, { capture: true });

report.addEventListener("change", (event) => {
  event.stopPropagation(); // Otherwise admin.js would submit the form, and reload the page.
  choose((query) => query.set(event.target.name, event.target.value));
});

// A link to an entry opens it. The anchor is then dropped, so that a reload cannot open the entry again.
function openLinked() {
  const topic = document.getElementById(location.hash.slice(1));
  if (!topic?.matches(".topic")) return;
  topic.open = true;
  topic.scrollIntoView();
  history.replaceState(history.state, "", location.pathname + location.search);
}
addEventListener("hashchange", openLinked);
openLinked();
