const MOST_BANDS = 10;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** A canvas that is painted again when its size or the colour scheme changes. */
function canvas(label, height, paint) {
  const node = el("canvas", { role: "img", ariaLabel: label, style: { height: `${height}px` } });
  function repaint() {
    node.width = node.clientWidth * devicePixelRatio;
    node.height = height * devicePixelRatio;
    const pen = node.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const x = (time) => (time / (run.seconds || 1)) * (node.clientWidth - 2);
    pen.fillStyle = colour("line");
    for (const time of ticks()) pen.fillRect(Math.round(x(time)), 0, 1, height);
    pen.fillStyle = colour("warn");
    for (const [time] of run.stops) for (let y = 0; y < height; y += 6) pen.fillRect(x(time), y, 1, 3);
    paint(pen, x);
  }
  new ResizeObserver(repaint).observe(node);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  return node;
}

function ticks() {
  if (!run.seconds) return [0];
  const unit = run.seconds >= 14400 ? 3600 : run.seconds >= 240 ? 60 : 1;
  const rough = run.seconds / unit / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return Array.from({ length: Math.floor((run.seconds * 0.93) / step) + 1 }, (_, index) => index * step);
}

const axis = () =>
  el("div.axis", ticks().map((time) => el("span", { style: { left: percent(time / run.seconds) } }, seconds(time))));

function timeline() {
  const bands = new Map();
  for (const worker of run.workers) {
    const phase = bands.has(worker.phase) || bands.size < MOST_BANDS ? worker.phase : "Later phases";
    if (!bands.has(phase)) bands.set(phase, []);
    bands.get(phase).push(worker);
  }
  const prices = new Map(run.phasePrices);
  const pointed = el("p.pointed", "Each bar is a worker, from joining the queue to its end. Click one to read it.");
  const tallest = Math.max(60, 260 / bands.size);
  const rows = [...bands].map(([phase, workers]) => [
    el("div.phase", el("b", phase), el("small", count(workers.length, "worker")), el("small", prices.get(phase))),
    band(phase, workers, Math.min(Math.max(workers.length * 10, 56), tallest), pointed),
  ]);
  const stops = [...new Set(run.stops.map(([, status]) => status))].join(" or ");
  return section(
    "timeline",
    "Timeline",
    stops && `dashes mark where it was ${stops}`,
    el("div.card.padded", bands.size ? [el("div.bands", rows, el("div"), axis()), pointed] : "No worker has started."),
  );
}

function band(phase, workers, height, pointed) {
  const pitch = Math.min((height - 8) / workers.length, 14);
  const top = (height - pitch * workers.length) / 2;
  const node = canvas(`${phase}: ${count(workers.length, "worker")}`, height, (pen, x) => {
    // Failures are painted last, and thick enough to be seen among thousands.
    for (const [status, name, least] of [["answered", "accent", 1], ["started", "quiet", 1], ["failed", "bad", 2]]) {
      pen.fillStyle = colour(name);
      workers.forEach((worker, row) => {
        if (worker.status !== status) return;
        const [left, thickness] = [x(worker.start), Math.max(pitch > 3 ? pitch * 0.75 : pitch, least)];
        pen.fillRect(left, top + row * pitch, Math.max(x(worker.end) - left, 2), thickness);
      });
    }
  });
  const at = (event) => workers[Math.min(Math.max(Math.floor((event.offsetY - top) / pitch), 0), workers.length - 1)];
  node.onclick = (event) => openWorker(at(event).id);
  node.onmousemove = (event) => {
    const { id, status, label, start, end } = at(event);
    pointed.textContent = `${id} · ${status} · ${seconds(end - start)} · ${label}`;
  };
  return node;
}

function spend() {
  const { amounts, points, notes } = run.spend;
  const of = Object.fromEntries(amounts.map(([name, amount]) => [name, amount]));
  // A ceiling far above the allowance would flatten the other bars, so it may run off the end.
  const widest = Math.max(of.Spent, of.Expected ?? 0, of.Allowance);
  const bars = amounts.map(([name, amount, text]) => {
    const share = (amount ?? Infinity) / widest;
    const bar = el(`div.${name.toLowerCase()}`, { style: { width: percent(share) } });
    return [el("span", name), el(share > 1 ? "div.track.beyond" : "div.track", bar), el("b", text)];
  });
  const chart = run.seconds > 0 && of.Spent > 0 && [spendOverTime(points, of), axis()];
  const remarks = notes.map((note) => el("p.note", note));
  return section("spend", "Spend", `in ${run.unit}`, el("div.card.padded", el("div.bars", bars), chart, remarks));
}

function spendOverTime(points, of) {
  const height = 130;
  const near = Math.max(of.Spent, of.Expected ?? 0);
  const most = of.Allowance <= 2.5 * near ? Math.max(near, of.Allowance) : near;
  const y = (amount) => height - (amount / most) * (height - 18);
  return canvas("Spend over time", height, (pen, x) => {
    pen.beginPath();
    pen.moveTo(0, height);
    points.forEach(([time, amount], index) => {
      pen.lineTo(x(time), y(points[index - 1]?.[1] ?? 0));
      pen.lineTo(x(time), y(amount));
    });
    pen.strokeStyle = pen.fillStyle = colour("accent");
    pen.lineWidth = 2;
    pen.stroke();
    pen.lineTo(x(run.seconds), height);
    pen.globalAlpha = 0.14;
    pen.fill();
    pen.globalAlpha = 1;
    pen.fillStyle = colour("quiet");
    for (const [name, indent] of [["Expected", 4], ["Allowance", 64]]) {
      if (!(of[name] <= most)) continue;
      for (let left = 0; left < x(run.seconds); left += 7) pen.fillRect(left, Math.round(y(of[name])), 4, 1);
      pen.fillText(name.toLowerCase(), indent, y(of[name]) - 5);
    }
  });
}
