// These scripts are joined into one module. `el` is their only way to make markup, and strings stay text in it.
const run = JSON.parse(document.getElementById("run").textContent);

/** el("a.quiet", {href}, "text", [more]). Children that are empty or false are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(node, properties);
    Object.assign(node.style, style);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share) => `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;

function seconds(value) {
  if (value < 60) return `${+value.toFixed(value < 10 ? 2 : 0)} s`;
  return value < 7200 ? `${+(value / 60).toFixed(1)} min` : `${+(value / 3600).toFixed(1)} h`;
}

function badge(name) {
  const node = el("span.badge", name);
  node.dataset.is = name;
  return node;
}

function section(id, title, remark, ...children) {
  return el("section", { id }, el("h2", title, remark && el("small", remark)), children);
}

/** Fills `list` a page at a time, and gives the button for the next one. */
function paged(list, items, render, size = 50) {
  const more = el("button.more", { onclick: next });
  let shown = 0;
  function next() {
    list.append(...items.slice(shown, (shown += size)).map(render));
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
    size *= 2;
  }
  next();
  return more;
}

function table(header, rows, render, size) {
  const body = el("tbody");
  const head = el("thead", el("tr", header.map(([name, kind]) => el(kind ? `th.${kind}` : "th", name))));
  return el("div.card", el("div.scrolls", el("table", head, body)), paged(body, rows, render, size));
}

const pieces = (line) => line.map(([style, text]) => (style ? el(`span.${style}`, text) : text));

function code({ lines, first = 1, marked }) {
  const row = (line, at) => el(at === marked ? "div.marked" : "div", el("span.at", `${at}`), pieces(line));
  return el("div.code", el("div", lines.map((line, index) => row(line, first + index))));
}
