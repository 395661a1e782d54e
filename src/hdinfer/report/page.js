"use strict";
const PAGE = 20;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("rows").textContent);
const parse = (text) => text.split(" ").map((word) => Number(word.replace("inf", "Infinity")));
const columns = {
  feature: data.names,
  ...Object.fromEntries(Object.entries(data.numbers).map(([name, text]) => [name, parse(text)])),
  status: data.status,
};
const searchable = data.names.map((name) => name.toLowerCase());
const ranking = data.names.map((_, row) => row);
const collator = new Intl.Collator("en", { numeric: true });
let sorted = ranking;
let matches = ranking;
let first = 0;

function format(value) {
  if (typeof value === "string") return value;
  if (Number.isNaN(value)) return "";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "-∞";
  const size = Math.abs(value);
  if (size === 0 || (size >= 1000 && size < 1e6)) return String(value);
  return size < 1e-3 || size >= 1e6 ? value.toExponential(2) : value.toPrecision(size < 100 ? 3 : 4);
}

function draw() {
  const lines = matches.slice(first, first + PAGE).map((row) => {
    const line = document.createElement("tr");
    line.classList.toggle("hit", columns.p_holm[row] <= 0.05);
    for (const [name, values] of Object.entries(columns)) {
      line.appendChild(document.createElement(name === "feature" ? "th" : "td")).textContent = format(values[row]);
    }
    return line;
  });
  document.querySelector("#features tbody").replaceChildren(...lines);
  const count = (number) => number.toLocaleString("en");
  const range = `${count(first + 1)} to ${count(first + lines.length)} of ${count(matches.length)}`;
  const limit = `; the report holds the leading ${count(ranking.length)} of ${count(data.total)}`;
  byId("count").textContent = (lines.length ? range : "No match") + (ranking.length < data.total ? limit : "");
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matches.length;
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  matches = sorted.filter((row) => searchable[row].includes(wanted));
  first = 0;
  draw();
}

// Ties keep the order of significance, and empty cells stay last in both directions.
function sort(heading, values) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = typeof values[0] === "string" ? collator.compare : (a, b) => (a > b) - (a < b);
  const empty = (row) => Number.isNaN(values[row]);
  sorted = [...ranking].sort((a, b) => empty(a) - empty(b) || sign * compare(values[a], values[b]));
  search();
}

for (const [name, values] of Object.entries(columns)) {
  const heading = document.querySelector("#features thead tr").appendChild(document.createElement("th"));
  heading.appendChild(document.createElement("button")).textContent = name;
  heading.addEventListener("click", () => sort(heading, values));
}
for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    first += step;
    draw();
  });
}
byId("search").addEventListener("input", search);
for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector("a").href = figure.querySelector("img").src;
}
search();
