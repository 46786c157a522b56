// What the rating and chat pages' scripts share: translated sentences, browser storage and the CSRF token.

/** Return the sentence with this name. The server puts the sentences into the page, in the page's language. */
export function say(name, values = {}) {
  const words = JSON.parse(document.getElementById("words").textContent);
  return words[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Call `use` with the browser's storage. Returns undefined if storage is switched off or full. */
export function withStorage(use, name = "localStorage") {
  try {
    return use(window[name]);
  } catch {
    return undefined;
  }
}

export const csrfToken = () => document.cookie.match(/(?:^|; )attune_csrf=([^;]+)/)?.[1] ?? "";
