// Two guards for every form. The server itself sees to it that a form sent twice counts once.

// On a quick connection, the second half of a double click lands on the next page.
let isClickedBefore = false;
addEventListener("click", (event) => {
  if (event.detail > 1 && !isClickedBefore) event.preventDefault();
  else isClickedBefore = true;
}, { capture: true });

// Sending one form would discard what was typed into another.
const typedInto = new Set();
addEventListener("input", ({ target }) => target.form?.method === "post" && typedInto.add(target.form));
addEventListener("submit", (event) => {
  const isLosing = [...typedInto].some((form) => form !== event.target && form.isConnected);
  if (isLosing && !confirm(document.getElementById("form-script").dataset.question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
