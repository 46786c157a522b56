// Guards against slips on any form. The server separately makes sure that a form sent twice counts once.

// On a quick connection, the second half of a double click lands on the next page. Ignore it there.
let isClickedBefore = false;
addEventListener("click", (event) => {
  if (event.detail > 1 && !isClickedBefore) event.preventDefault();
  else isClickedBefore = true;
}, { capture: true });

// Ask before sending one form if that would discard what was typed into another.
const typedInto = new Set();
addEventListener("input", ({ target }) => target.form?.method === "post" && typedInto.add(target.form));
addEventListener("submit", (event) => {
  const isLosing = [...typedInto].some((form) => form !== event.target && form.isConnected);
  if (isLosing && !confirm(document.getElementById("form-script").dataset.question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });

// After Back, the browser fills in what was typed before. If the stored values have changed since,
// the old text would look like an edit, so reset the form to the stored values.
addEventListener("pageshow", () => {
  const fields = [...document.querySelectorAll("[name=shown_values], [name=version]")];
  const version = fields.map((field) => field.value).join();
  if ((history.state?.version ?? version) !== version) fields.forEach((field) => field.form.reset());
  history.replaceState({ version }, "");
});
