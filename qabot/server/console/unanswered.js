// The Unanswered view: what customers asked in vain, in groups.

import { api } from "./api.js";
import { confidence } from "./ask.js";
import { correct, otherChoices } from "./correcting.js";
import { ago, badge, button, chips, confirmThen, count, empty, h, heading, loader, text, toast } from "./dom.js";

const PAGE = 20, MOST = 500, UNFOLDED = 5;
const TONES = { refused: "bad", ambiguous: "warn", unhelpful: "plain" };

export function unansweredView({ log }) {
  let wanted = PAGE;
  const list = h(".stack", h("p.muted", "Grouping the questions…"));
  const refresh = loader(list, async () => {
    if (!log.on) return logIsOff(log);
    const { groups, total_groups, total_times, pending } = await api(`unanswered?count=${wanted}`);
    if (!groups.length && !pending) {
      return empty("Nothing is waiting", h("p.muted",
        "Questions appear here when they are refused, get an ambiguous reply, or are reported as unhelpful."));
    }
    const more = () => refresh((wanted += PAGE));
    return [
      h("p.muted", `${count(total_times, "question")} in ${count(total_groups, "group")}, the most asked first.`),
      pending > 0 && h("p.notice", `Still reading ${count(pending, "more question")}. `, button("Refresh", refresh, ".link")),
      groups.map((group) => groupCard(group, total_times, refresh)),
      total_groups > wanted && wanted < MOST && button("Show more groups", more),
    ];
  });
  const erase = () => confirmThen("Erase the logged questions?",
    "All logged questions are erased for good. Corrections stay, with the questions that they hold.", "Erase them",
    async () => {
      await api("log", undefined, "DELETE");
      log.questions = 0;
      toast("The logged questions are erased.");
      await refresh();
    });
  refresh();
  return [
    heading("Unanswered", "What customers asked in vain, grouped by meaning. The first group is what to write next.",
      (log.on || log.questions > 0) && button("Erase the log", erase, ".quiet")),
    list,
  ];
}

function logIsOff({ days, questions }) {
  return empty("Questions are not being kept",
    h("p.muted", "To see what your customers ask and get no answer to, start the server with"),
    h("p", h("code", "qabot serve --log")),
    h("p.muted", `It keeps those questions for ${days} days, in a file that only you can read.`),
    questions > 0 && h("p.muted", `An earlier log still holds ${count(questions, "question")}.`));
}

function groupCard(group, total, done) {
  const ticks = group.questions.map(() => h("input", { type: "checkbox", checked: true }));
  const ticked = () => group.questions.filter((_, n) => ticks[n].checked);
  const dismiss = (questions) => api("dismiss", { keys: [...questions.map((each) => each.key), ...group.further] });
  const subject = () => ({
    questions: ticked().map((each) => each.question), where: group.filters, saved: () => dismiss([]), done,
  });
  const rows = group.questions.map(({ question, times }, n) =>
    h("li", h("label", ticks[n], text(question, "span.clamped"), times > 1 && h("span.muted.times", `×${times}`))));
  const folded = rows.splice(UNFOLDED + (rows.length === UNFOLDED + 1));
  const { answered, ambiguous, results } = group.reply;
  const nowAnswered = answered && !ambiguous && !group.outcomes.unhelpful;

  return h("article.card.group",
    h("header",
      h(".tally", { title: `${Math.round((100 * group.times) / total)}% of all unanswered questions` },
        h("b", group.times.toLocaleString("en")), h("span", group.times === 1 ? "time" : "times")),
      h(".grow", text(group.questions[0].question, "h2.clamped"),
        h(".chips",
          Object.entries(group.outcomes).map(([name, times]) => times > 0 && badge(`${times} ${name}`, TONES[name])),
          nowAnswered && badge("now answered", "good"), chips(group.filters),
          h("span.muted", `Last asked ${ago(group.last)}`)))),
    h(".columns",
      h("section", h("h3", "As customers put it"), h("ul.ticks", rows),
        folded.length > 0 && h("details", h("summary", `${folded.length} more`), h("ul.ticks", folded))),
      h("section", h("h3", "Closest answers"),
        results.length ? h("ul.rows", results.map((result) => h("li",
          confidence(result.confidence),
          h(".grow", text(result.answer, "p.clamped"), group.rejected.includes(result.id) && badge("did not help")),
          button("Use", () => correct(subject(), { id: result.id })))))
        : h("p.muted", "Nothing in the FAQ comes close."))),
    h("footer.actions", otherChoices(subject),
      button("Dismiss", async () => {
        await dismiss(ticked());
        toast("Dismissed. They come back if they are asked again.");
        await done();
      }, ".quiet.last")));
}
