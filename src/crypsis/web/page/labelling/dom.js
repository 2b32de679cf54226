// Small helpers for the document. Text always goes in as text, never as markup.

/**
 * The element with an id, which must be of this class.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`The page lacks #${id}`);
  return /** @type {T} */ (element);
}

/**
 * A new element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Changes an element's text only if it differs, so that a selection in it lasts.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/**
 * Gives a list its options, unless it has them, so that it does not close while it is open.
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} options
 */
export function setOptions(select, options) {
  const signature = JSON.stringify(options);
  if (select.dataset.options === signature) return;
  select.dataset.options = signature;
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
}

/**
 * Makes a button copy the text of another element.
 * @param {string} button
 * @param {string} source
 */
export function copies(button, source) {
  byId(button).onclick = async () => {
    getSelection()?.selectAllChildren(byId(source));
    await navigator.clipboard.writeText(byId(source).textContent ?? "");
    setText(button, "Copied");
    setTimeout(() => setText(button, "Copy"), 1500);
  };
}

/**
 * Such as "1 photo" or "2,000 photos".
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
