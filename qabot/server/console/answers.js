// The Answers view: search and browse, with each answer's questions and corrections.

import { api } from "./api.js";
import { chooseAnswer, undo } from "./correcting.js";
import { ago, badge, button, chips, count, debounced, empty, h, heading, loader, longText, text } from "./dom.js";

const PAGE = 25, UNFOLDED = 3;

export function answersView({ log }) {
  let offset = 0;
  const list = h(".stack", h("p.muted", "Loading the answers…"));
  const orphanage = h("");
  const refresh = loader(list, async () => {
    const { answers, total } = await api("answers", { search: search.value, corrected: corrected.checked, offset });
    if (!answers.length && offset) return turn(-PAGE);
    if (!answers.length) {
      return search.value.trim()
        ? empty("No answer matches", h("p.muted", "Every word must be in the answer, its questions or its fields."))
        : empty("No corrections yet", h("p.muted", "Make one under Ask or Unanswered, and it appears here."));
    }
    const range = total > PAGE ? `${offset + 1} to ${offset + answers.length} of ` : "";
    return [
      h("p.muted", `${range}${count(total, "answer")}, the most served first${log.on ? "" : " since the server started"}.`),
      answers.map((answer) => answerCard(answer, refreshAll)),
      h(".actions", offset > 0 && button("Previous", () => turn(-PAGE)),
        offset + PAGE < total && button("Next", () => turn(PAGE), ".last")),
    ];
  });
  const refreshOrphans = loader(orphanage, async () => orphansCard((await api("overview")).orphans, refreshAll));
  const refreshAll = () => Promise.all([refresh(), refreshOrphans()]);
  async function turn(step) {
    offset += step;
    await refresh();
    scrollTo(0, 0);
  }
  const restart = () => refresh((offset = 0));
  const search = h("input", {
    type: "search", placeholder: "Search answers, questions and fields", "aria-label": "Search", dir: "auto",
    maxLength: 500, oninput: debounced(restart),
  });
  const corrected = h("input", { type: "checkbox", onchange: restart });
  refreshAll();
  return [
    heading("Answers", "All that the FAQ can say, and the corrections that you have made."),
    orphanage,
    h(".search", search, h("label.inline", corrected, "Corrected only")),
    list,
  ];
}

function folded(rows) {
  const rest = rows.splice(UNFOLDED + (rows.length === UNFOLDED + 1));
  return [h("ul.lines", rows), rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.lines", rest))];
}

function answerCard({ id, answer, no_answer, questions, fields, served, corrections }, done) {
  const undoAll = () => undo(corrections.map((each) => each.id), done);
  return h("article.card.answer.stack.tight",
    no_answer ? h("p", badge("No answer", "bad"), h("span.muted", " Questions like these are refused.")) : longText(answer),
    h(".chips",
      !no_answer && badge(served ? `Served ${count(served, "time")}` : "Not served yet", served ? "good" : "plain"),
      !no_answer && corrections.some((each) => each.target.written) && badge("Written here", "accent"),
      chips({ id, ...fields })),
    questions.length > 0 && h("section", h("h3", count(questions.length, "question")),
      folded(questions.map((question) => h("li", text(question))))),
    corrections.length > 0 && h("section",
      h(".actions", h("h3", count(corrections.length, "correction")),
        corrections.length > 1 && button("Undo all", undoAll, ".link.last")),
      folded(corrections.toReversed().map((each) => h("li",
        h(".grow", text(each.question, "span"), " ", chips(each.filters)), h("span.muted.times", ago(each.made)),
        button("Undo", () => undo([each.id], done), ".link"))))));
}

function orphansCard(orphans, done) {
  const alike = Map.groupBy(orphans, ({ target, filters }) => JSON.stringify([target.id, filters]));
  return orphans.length > 0 && h("section.card.orphans.stack.tight",
    h("h2", count(orphans.length, "orphaned correction")),
    h("p.muted", "Their answers were removed or replaced, so they have no effect until you give them another."),
    h("ul.rows", [...alike.values()].map((group) => {
      const [{ target, filters }] = group, questions = group.map((each) => each.question);
      return h("li",
        h(".grow", folded(questions.map((question) => h("li", text(question)))),
          text(`Was ${target.id}: ${target.text}`, "p.muted.clamped"), chips(filters)),
        button("Choose an answer", () => chooseAnswer({ questions, where: filters, done })),
        button("Remove", () => undo(group.map((each) => each.id), done), ".quiet"));
    })));
}
