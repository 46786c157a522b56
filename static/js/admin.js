// Small conveniences for the admin. Every page also works without them.

document.addEventListener("change", ({ target }) => {
  // Tick boxes wait for their button, so that the reader can change several.
  if (target.form?.hasAttribute("data-submit-on-change") && target.type !== "checkbox") target.form.requestSubmit();
});

// A menu such as Options closes on Escape, and when a click or the focus goes elsewhere.
function closeMenusOutside({ target }) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
}
document.addEventListener("click", closeMenusOutside);
document.addEventListener("focusin", closeMenusOutside);
document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// After Back, a cached page still shows the choice that led away from it, so reset its controls.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.querySelectorAll("form[autocomplete=off]:not([method=post])")) form.reset();
});

// Put the gold set that is shown into the address, so that Back and a reload keep it. Add it to
// every link and search within the study too, even on pages that show no gold.
function keepGoldSet() {
  const study = location.pathname.match(/^.*?\/studies\/[^/]+\//)?.[0];
  if (!study) return;
  const here = new URL(location);
  const shown = document.querySelector("[data-gold-id]")?.dataset;
  if (shown) {
    here.searchParams.set("gold", shown.gold);
    here.searchParams.set("gold_id", shown.goldId);
    history.replaceState(history.state, "", here);
  }
  const kept = [...here.searchParams].filter(([name, value]) => value && ["gold", "gold_id", "spacing"].includes(name));
  const missingFrom = (given) => (given.has("gold") || given.has("gold_id") ? [] : kept.filter(([name]) => !given.has(name)));
  for (const link of document.querySelectorAll("main a[href]")) {
    if (link.origin !== here.origin || !link.pathname.startsWith(study)) continue;
    const given = new URLSearchParams(link.search);
    const missing = missingFrom(given);
    if (missing.length) link.search = new URLSearchParams([...given, ...missing]);
  }
  for (const form of document.querySelectorAll("main form:not([method=post])")) {
    for (const [name, value] of missingFrom(new FormData(form))) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
  }
}
keepGoldSet();

// Keep controls that a poll has not changed, since replacing them would close a list that the reader has open.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  for (const menu of detail.fragment.querySelectorAll(".menu")) menu.open = document.getElementById(menu.id)?.open;
  detail.shouldSwap = detail.fragment.firstElementChild.innerHTML !== detail.target.innerHTML;
});
document.addEventListener("htmx:oobAfterSwap", keepGoldSet);

// A poll is refused when the reader's role, or the page's subject, is gone. The page must go too.
document.addEventListener("htmx:responseError", ({ detail }) => {
  if (detail.requestConfig.verb === "get" && [403, 404].includes(detail.xhr.status)) location.reload();
});

document.addEventListener("click", async ({ target }) => {
  const input = document.getElementById(target.dataset.copy);
  if (!input) return;
  input.closest("details")?.toggleAttribute("open", true);
  input.select();
  // The clipboard API exists only under HTTPS or on this computer.
  if (navigator.clipboard) await navigator.clipboard.writeText(input.value);
  else document.execCommand("copy");
  target.textContent = "Copied";
});

document.addEventListener("submit", ({ target, submitter }) => {
  if (!target.dataset.busy || !submitter) return;
  const label = submitter.textContent;
  // If the button shrank, the second half of a double click could land on the next button.
  submitter.style.minWidth = `${submitter.offsetWidth}px`;
  submitter.textContent = target.dataset.busy;
  addEventListener("pageshow", () => (submitter.textContent = label), { once: true });
});

// Refuse too large a file at once, not after it has been uploaded.
document.addEventListener("change", ({ target }) => {
  const most = target.dataset.mostMb;
  if (!most) return;
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  target.setCustomValidity(size > most * 1e6 ? `An import can be at most ${most} MB.` : "");
  target.reportValidity();
});
