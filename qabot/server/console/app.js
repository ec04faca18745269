// Signing in, and moving between the views.

import { answersView } from "./answers.js";
import { api, session, SignedOut } from "./api.js";
import { askView } from "./ask.js";
import { count, failure, fill, h } from "./dom.js";
import { unansweredView } from "./unanswered.js";

const VIEWS = { ask: askView, unanswered: unansweredView, answers: answersView };
const PROBLEMS = {
  reload: "The run's newest version cannot be loaded, so the previous one is answering.",
  log: "The log cannot be written.",
};
const [nav, view] = [document.querySelector("nav"), document.getElementById("view")];

function display(content) {
  fill(view, content).querySelector("[autofocus]")?.focus();
}

function signIn() {
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  function onsubmit(event) {
    event.preventDefault();
    session.token = token.value.trim();
    show();
  }
  nav.hidden = true;
  document.querySelector("dialog")?.close();
  display(h("form.card.sign-in", { onsubmit },
    h("h1", "Sign in"),
    h("p.muted", "Open the link that ", h("code", "qabot serve"), " printed as it started, or enter the value of ",
      h("code", "QABOT_TOKEN"), "."),
    h("label", "Owner's token", token),
    !!session.token && h("p.error", { role: "alert" }, "That token is not this server's. A restart makes a new one."),
    h("button.primary", "Sign in")));
}

async function show() {
  if (location.hash.startsWith("#token=")) {
    session.token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#ask");
  }
  if (!session.token) return signIn();
  const { hash } = location;
  const name = Object.hasOwn(VIEWS, hash.slice(1)) ? hash.slice(1) : "ask";
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  try {
    const overview = await api("overview");
    if (hash !== location.hash) return;
    nav.hidden = false;
    document.title = `${nav.querySelector("[aria-current]").textContent} · ${overview.name} · qabot`;
    fill(document.getElementById("run"), `${overview.name} · ${count(overview.answers, "answer")}`);
    fill(document.getElementById("problems"),
      Object.entries(overview.problems).map(([chore, why]) => h("p.notice", h("b", PROBLEMS[chore]), " ", why)));
    display(VIEWS[name](overview));
  } catch (error) {
    if (!(error instanceof SignedOut)) display(failure(error, show));
  }
}

addEventListener("hashchange", show);
addEventListener("signedout", signIn);
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    view.querySelector("input[type=search]")?.focus();
  }
});
show();
