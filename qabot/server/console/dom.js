// Building the page. Strings only ever become text nodes, so nothing that a user wrote can run as HTML.

/** An element from "tag.class.class", optional properties, and children, of which false and null are left out. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name === "role" || name.startsWith("aria-")) element.setAttribute(name, value);
      else element[name] = value;
    }
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

export function ago(seconds) {
  const minutes = (Date.now() / 1000 - seconds) / 60;
  const [unit, size] = [["day", 1440], ["hour", 60], ["minute", 1]].find(([, size]) => minutes >= size) ?? [];
  return unit ? `${count(Math.floor(minutes / size), unit)} ago` : "just now";
}

/** A user's text, in its own direction and with its line breaks. */
export const text = (value, spec = "p") => h(`${spec}.text`, { dir: "auto" }, value);

/** The same, cut to a few lines until it is opened. */
export function longText(value) {
  const body = text(value);
  if (value.length < 420 && value.split("\n").length < 6) return body;
  body.classList.add("clamped");
  const toggle = ({ target }) => (target.textContent = body.classList.toggle("clamped") ? "Show all" : "Show less");
  return h("", body, h("button.link", { type: "button", onclick: toggle }, "Show all"));
}

export const badge = (label, tone = "plain") => h(`span.badge.${tone}`, label);

export const chips = (fields) =>
  Object.entries(fields).map(([name, value]) => h("span.chip", h("span", name), [value].flat().join(", ") || "(empty)"));

export const heading = (title, lead, ...tools) =>
  h("header.heading", h("", h("h1", title), h("p.muted", lead)), tools);

export const empty = (title, ...rest) => h(".card.empty", h("h2", title), rest);

export const failure = (error, retry) =>
  empty("That did not work", h("p", { role: "alert" }, error.message), button("Try again", retry));

/** A button that cannot be pressed twice while its work goes on, and that reports a failure. */
export function button(label, work, spec = "") {
  async function onclick() {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true"; // `disabled` would drop the keyboard's focus
    try {
      await work();
    } catch (error) {
      const inDialog = element.closest("dialog")?.querySelector(".error");
      if (inDialog) fill(inDialog, error.message);
      else toast(error.message);
    } finally {
      element.ariaDisabled = null;
    }
  }
  const element = h(`button${spec}`, { type: "button", onclick }, label);
  return element;
}

/** A function that fills `element` with what `load` gives. Of overlapping calls, the last one wins. */
export function loader(element, load) {
  let latest = 0;
  return async function refresh() {
    const call = ++latest;
    element.ariaBusy = "true";
    const content = await load().catch((error) => failure(error, refresh));
    if (call !== latest) return;
    const hadFocus = element.contains(document.activeElement);
    fill(element, content).ariaBusy = null;
    if (hadFocus) Object.assign(element, { tabIndex: -1 }).focus({ preventScroll: true });
  };
}

export function debounced(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, 150);
  };
}

let toastTimer;

export function toast(message, undo) {
  const holder = document.getElementById("toast");
  fill(holder, h("", h("span", message), undo && button("Undo", undo, ".link")));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(holder), 10_000);
}

export function dialog(title, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const close = h("button.quiet", { type: "button", onclick: () => element.close() }, "Cancel");
  fill(element, h("header", h("h2", title), close), h("p.error", { role: "alert" }), content);
  document.body.append(element);
  element.showModal();
  return element;
}

export function confirmThen(title, explanation, label, work) {
  const go = button(label, () => work().then(() => element.close()), ".danger");
  const element = dialog(title, h("p", explanation), h(".actions", go));
}
