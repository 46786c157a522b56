// The scripts' sentences come with the page, in its language.

export function say(name, values = {}) {
  const words = JSON.parse(document.getElementById("words").textContent);
  return words[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
