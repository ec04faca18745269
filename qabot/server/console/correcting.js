// Making and undoing corrections. A subject is {questions, where, done}, and `done` runs after every change.

import { api } from "./api.js";
import { button, chips, count, debounced, dialog, fill, h, loader, text, toast } from "./dom.js";

export async function undo(ids, done) {
  await api("undo", { ids });
  toast("Undone.");
  await done();
}

/** `choice` is {id}, {answer} or {no_answer}. */
export async function correct({ questions, where, saved, done }, choice) {
  if (!questions.length) throw new Error("Tick at least one question.");
  const { ids } = await api("corrections", { questions, where, ...choice });
  await saved?.();
  document.querySelector("dialog")?.close();
  const outcome = choice.no_answer ? "no answer" : "this answer";
  toast(`${count(ids.length, "question")} will now get ${outcome}.`, () => undo(ids, done));
  await done();
}

function about({ questions, where }) {
  const more = questions.length > 1 && h("span.muted", ` and ${questions.length - 1} more`);
  return h("p.about", text(questions[0] ?? "", "q"), more, " ", chips(where));
}

export function chooseAnswer(subject) {
  const list = h("ul.rows.choices");
  const refresh = loader(list, async () => {
    const { answers, total } = await api("answers", { search: search.value, where: subject.where });
    const rows = answers.filter((each) => !each.no_answer).map((each) => h("li",
      h(".grow", each.questions.length > 0 && text(each.questions[0], "p.strong"), text(each.answer, "p.clamped.muted")),
      button("Use", () => correct(subject, { id: each.id }))));
    const more = total > answers.length && `${count(total - answers.length, "more answer")}. Type to narrow them down.`;
    return [rows, (more || !rows.length) && h("li.muted", more || "No answer holds all of these words.")];
  });
  const search = h("input", {
    type: "search", placeholder: "Search the answers", "aria-label": "Search the answers", autofocus: true,
    oninput: debounced(refresh),
  });
  dialog("Choose an answer", about(subject), search, fill(list, h("li.muted", "Loading…")));
  refresh();
}

export function writeAnswer(subject) {
  const answer = h("textarea", { rows: 7, dir: "auto", autofocus: true, maxLength: 100_000 });
  const save = button("Save the answer", () => {
    if (!answer.value.trim()) throw new Error("Write the answer first.");
    return correct(subject, { answer: answer.value });
  }, ".primary");
  answer.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) save.click();
  });
  dialog("Write a new answer", about(subject), h("label", "Answer", answer),
    h(".actions", save, h("span.muted", "It is served at once, with the same filters or none.")));
}

/** The choices besides the answers on show. `subject` is a function, since ticks may change it. */
export const otherChoices = (subject) => [
  button("Write a new answer", () => writeAnswer(subject())),
  button("Choose another", () => chooseAnswer(subject())),
  button("No answer", () => correct(subject(), { no_answer: true })),
];
