const sections = [timeline(), spend(), result(), coverage(), plan(), workers()];
const links = sections.map((part) => el("a", { href: `#${part.id}` }, part.firstChild.firstChild.textContent));
const figure = ([name, value, remark]) => el("div.card.padded", el("small", name), el("b", value), el("small", remark));

document.body.append(
  el("nav", el("div", el("b", "planlang"), links)),
  el(
    "main",
    el("h1", el("span", run.title), badge(run.status)),
    el("p.note", run.facts.join(" · ")),
    run.message && el("p.problem", run.message),
    el("div.figures", run.figures.map(figure)),
    el("div.pair", sections.slice(0, 2)),
    sections.slice(2),
  ),
  dialog,
);
addEventListener("hashchange", showAddressedWorker);
showAddressedWorker();
