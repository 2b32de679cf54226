// Shortcuts, on any keyboard layout.

/** @typedef {Record<string, (event: KeyboardEvent) => void>} Shortcuts by names such as "x", "shift+x" or "ctrl+a" */

/** @type {Record<string, string>} */
const SIGNS_BY_PLACE = { BracketLeft: "[", BracketRight: "]", Minus: "-", Equal: "+", Slash: "/" };
const SIGNS = "[]-+=/?";
// Held down, these would label photos that nobody has seen.
const NEVER_REPEAT = /^(shift\+)?(enter|x|c|d|r|delete|backspace|\d)$/;

/**
 * A key goes by its character where that is one of ours, and else by its place on the keyboard.
 * @param {KeyboardEvent} event
 */
export function keyName(event) {
  const [, letter, digit] = /^(?:Key(.)|Digit(.))$/.exec(event.code) ?? [];
  const altGraph = event.altKey || event.getModifierState("AltGraph");
  let key = event.key.toLowerCase();
  if (digit && !event.shiftKey && !altGraph) key = digit;
  else if (key === "dead" || /^[^ -~]$/u.test(key)) key = letter?.toLowerCase() ?? SIGNS_BY_PLACE[event.code] ?? key;
  const control = (event.ctrlKey || event.metaKey) && !altGraph ? "ctrl+" : "";
  if (SIGNS.includes(key) || /^\d$/.test(key)) return control + key;
  return control + (event.altKey ? "alt+" : "") + (event.shiftKey ? "shift+" : "") + key;
}

/**
 * Whether the focused control needs this key for itself.
 * @param {KeyboardEvent} event
 */
function belongsToControl({ target, key }) {
  if (!(target instanceof Element)) return false;
  if (target.matches("input[type=range]")) return /^(Arrow|Home|End|Page)/.test(key);
  if (target.matches("input, select")) return true;
  return target.matches("button") && ["Enter", " "].includes(key);
}

/** @param {() => Shortcuts} active gives the shortcuts of the moment */
export function listenForKeys(active) {
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || belongsToControl(event)) return;
    const name = keyName(event);
    const shortcut = active()[name];
    if (!shortcut) return;
    event.preventDefault();
    if (!(event.repeat && NEVER_REPEAT.test(name))) shortcut(event);
  });
}
