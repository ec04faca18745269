// The Ask view: try a question, see why it gets its answers, and put it right.

import { api } from "./api.js";
import { correct, otherChoices } from "./correcting.js";
import { badge, button, chips, empty, h, heading, loader, longText, percent, text } from "./dom.js";

const REASONS = 6;

export function askView(overview) {
  const question = h("input", {
    type: "search", placeholder: "Type a question as a customer would", "aria-label": "Question", dir: "auto",
    required: true, autofocus: true, maxLength: 10_000, enterKeyHint: "send",
  });
  const filters = Object.entries(overview.fields).map(([name, values]) => [name, values
    ? h("select", h("option", { value: "" }, "Any"), values.filter(Boolean).map((value) => h("option", { value }, value)))
    : h("input", { placeholder: "Any" })]);
  const output = h(".stack", { "aria-live": "polite" }, empty("Try a question",
    h("p.muted", "You will see the answer that a customer would get, how sure qabot is, and why.")));

  const refresh = loader(output, async () => {
    const where = Object.fromEntries(filters.map(([name, { value }]) => [name, value]).filter(([, value]) => value));
    const { reply, features, taught } = await api("ask", { question: question.value, where, top_k: 4 });
    const subject = { questions: [reply.question], where, done: refresh };
    return [
      verdict(reply, taught, overview.threshold),
      reply.results.map((result, rank) => resultCard(result, reply.answered && !rank, features, subject)),
      h(".actions", h("span.muted", "None of these is right?"), otherChoices(() => subject)),
    ];
  });
  function onsubmit(event) {
    event.preventDefault();
    if (question.value.trim()) refresh();
  }
  return [
    heading("Ask", "Try a question, and say which answer is right. What you try here is not logged."),
    h("form.stack", { onsubmit },
      h(".search", question, h("button.primary", "Ask")),
      filters.length > 0 && h("details", h("summary", "Filters"),
        h(".filters", { onchange: onsubmit }, filters.map(([name, control]) => h("label", name, control))))),
    output,
  ];
}

function verdict({ answered, ambiguous, results }, taught, threshold) {
  const [tone, title, detail] =
    taught ? ["bad", "No answer", "You have said that such questions get none."]
    : !results.length ? ["bad", "No answer", "Nothing in the FAQ fits this question and these filters."]
    : ambiguous && !answered ? ["warn", "No answer", "The first two are about equally likely, so neither is sure enough."]
    : !answered ? ["bad", "No answer", `Nothing below reaches the threshold of ${percent(threshold)}.`]
    : ambiguous ? ["warn", "Ambiguous", "The first two answers are about equally likely."]
    : ["good", "Answered", "A customer would get the first answer."];
  return h("p.verdict", badge(title, tone), h("span.muted", detail));
}

export function confidence(share) {
  const bar = h("span");
  bar.style.width = percent(share);
  return h("span.confidence", { title: "Confidence" }, h("b", percent(share)), h("span.meter", bar));
}

function resultCard(result, served, features, subject) {
  return h(`article.card.result${served ? ".served" : ""}`,
    confidence(result.confidence),
    h(".stack.tight",
      longText(result.answer),
      result.matched_question && h("p.muted", "Matched ", text(result.matched_question, "q")),
      h(".chips", chips({ id: result.id, ...result.fields })),
      Object.keys(result.features).length > 0 && h("details", h("summary", "Why it ranked here"), reasons(result, features))),
    button("This is right", () => correct(subject, { id: result.id })));
}

function reasons({ features: contributions, score }, descriptions) {
  const ranked = Object.entries(contributions).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rest = ranked.splice(REASONS).reduce((sum, [, value]) => sum + value, 0);
  const label = (name) => [h("b", name.replaceAll("_", " ")), h("span", descriptions[name])];
  const rows = [...ranked.map(([name, value]) => [label(name), value]), [h("b", "the rest"), rest]];
  const largest = Math.max(...rows.map(([, value]) => Math.abs(value)), 0.01);
  const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;
  return h("table.reasons",
    rows.map(([label, value]) => {
      const bar = h(value < 0 ? "span.against" : "span.for");
      bar.style.width = percent(Math.abs(value) / largest / 2);
      return h("tr", h("th", { scope: "row" }, label), h("td.bar", bar), h("td", signed(value)));
    }),
    h("tr.total", h("th", { scope: "row" }, "Score: above 0, it is likelier than no answer"), h("td"), h("td", signed(score))));
}
