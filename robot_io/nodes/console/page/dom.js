// Text only ever enters the page as text nodes, so a task description or a note stays text.

const TOAST_TIME = 6000; // ms

export const byId = (id) => document.getElementById(id);

export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// `action` is a button's {label, run}.
export function toast(text, action = null) {
  const toasts = byId("toasts");
  if ([...toasts.children].some((shown) => shown.firstChild.textContent === text)) return;
  const note = make("div", "toast", make("p", "", text));
  if (action) {
    const button = make("button", "small", action.label);
    button.onclick = () => {
      note.remove();
      action.run();
    };
    note.append(button);
  }
  toasts.append(note);
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(() => note.remove(), TOAST_TIME);
}

export function fixed(value, digits) {
  return Number(value.toFixed(digits)).toFixed(digits).replace("-", "−");
}

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export function setPressed(button, isPressed) {
  button.setAttribute("aria-pressed", isPressed);
}

// Asks the console for a file, with the page's token. It throws an Error that says why not.
export async function request(path, fields = {}) {
  const query = new URLSearchParams(location.search);
  for (const [key, value] of Object.entries(fields)) query.set(key, value);
  const response = await fetch(`${path}?${query}`);
  if (!response.ok)
    throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}
