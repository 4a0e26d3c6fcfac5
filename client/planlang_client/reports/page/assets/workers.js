const positions = new Map(run.workers.map((worker, position) => [worker.id, position]));
const search = el("input", { type: "search", placeholder: "Id, label, phase, status, or “line 12”", ariaLabel: "Find workers" });
const found = el("div");
const dialog = el("dialog", { onclick: (event) => event.target === dialog && dialog.close() });

const addressOf = (id) => `#worker=${encodeURIComponent(id)}`;
const workerLink = (id, text = id) => positions.has(id) && el("a.worker", { href: addressOf(id) }, text);
const openWorker = (id) => (location.hash = addressOf(id));

function workers() {
  search.oninput = () => findWorkers(search.value);
  findWorkers("");
  return section("workers", "Workers", "failed ones first", search, found);
}

function findWorkers(query) {
  search.value = query;
  const wanted = query.trim().toLowerCase();
  const line = /^line (\d+)$/.exec(wanted)?.[1];
  const matches = (w) =>
    line ? w.line === +line : `${w.id} ${w.label} ${w.phase} ${w.status} ${w.failure}`.toLowerCase().includes(wanted);
  const stillFailed = (w) => w.status === "failed" && !w.superseded;
  const rows = run.workers.filter(matches).sort((a, b) => stillFailed(b) - stillFailed(a));
  const header = [["Worker"], ["Status"], ["Phase"], ["Label"], ...["Line", "Time", "Paid"].map((name) => [name, "figure"])];
  found.replaceChildren(rows.length ? table(header, rows, workerRow, 25) : el("p.card.padded", "No worker matches."));
}

const workerRow = ({ id, status, superseded, phase, label, line, start, end, paid }) =>
  el(
    "tr",
    el("td.mono.whole", workerLink(id)),
    el("td.whole", badge(status), superseded && el("small", " before a retry")),
    el("td.whole", phase),
    el("td.wide", label),
    [line ? `${line}` : "", seconds(end - start), paid].map((figure) => el("td.figure", figure)),
  );

async function callsOf(position) {
  const block = document.querySelectorAll("script.conversations")[Math.floor(position / run.workersPerBlock)];
  const bytes = Uint8Array.from(atob(block.textContent), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(unpacked).json())[position % run.workersPerBlock];
}

/** A worker's conversation has an address of its own, so it can be linked to. */
async function showAddressedWorker() {
  const position = positions.get(new URLSearchParams(location.hash.slice(1)).get("worker"));
  if (position === undefined) return dialog.close();
  const { id, status, label, phase, line, model, failure, price, paid } = run.workers[position];
  const cost = `paid ${paid} ${run.unit}` + (price === paid ? "" : `, full price ${price}`);
  const entry = ([kind, title, text]) =>
    el(`details.${kind}`, { open: title !== "system" }, el("summary", title), el("pre", text));
  const calls = (await callsOf(position)).map((call, index) => [
    el("h3", `Call ${index + 1}`, el("small", call.cost)),
    call.entries.map(entry),
  ]);
  const source = run.plan?.lines[line - 1];
  dialog.replaceChildren(
    el(
      "div",
      el("header", el("b.mono", id), badge(status), el("button", { onclick: () => dialog.close() }, "Close")),
      el("p.note", [label, phase, `model ${model}`, cost].filter(Boolean).join(" · ")),
      source && el("div.card", code({ lines: [source.code], first: line })),
      failure && el("p.problem", failure),
      calls.length ? calls : el("p", "It has made no call."),
    ),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

dialog.onclose = () => {
  if (!dialog.open && location.hash.startsWith("#worker=")) history.replaceState(null, "", "#_");
};
