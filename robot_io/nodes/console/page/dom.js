// Text only ever enters the page through textContent, so a task or a note stays text.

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

export function toast(text) {
  const toasts = byId("toasts");
  if ([...toasts.children].some((shown) => shown.textContent === text)) return;
  const note = make("p", "", text);
  toasts.append(note);
  setTimeout(() => note.remove(), 5000);
}

export function fixed(value, digits) {
  return (+value.toFixed(digits)).toFixed(digits).replace("-", "−");
}
