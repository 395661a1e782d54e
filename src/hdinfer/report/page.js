"use strict";
const PAGE = 20;
const collator = new Intl.Collator("en", { numeric: true });
const count = (number) => number.toLocaleString("en");

function add(parent, name, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

function offer(link, text, type) {
  link.href = URL.createObjectURL(new Blob([text], { type }));
}

function sortKey(cell) {
  return cell.startsWith("unbounded") ? NaN : parseFloat(cell.replace(/^[<>]/, ""));
}

class LongTable {
  constructor(root) {
    Object.assign(this, JSON.parse(root.querySelector("script").textContent));
    for (const column of this.columns) {
      if (typeof column.cells === "string") column.cells = column.cells.split("|");
      column.label = column.group ? `${column.group}: ${column.title}` : column.title;
    }
    this.name = root.dataset.name;
    this.sorted = this.ranking = this.columns[0].cells.map((_, row) => row);
    const cellsOf = (kind, row) => this.columns.filter((column) => column.kind === kind).map(({ cells }) => cells[row]);
    this.searchable = this.ranking.map((row) =>
      [...cellsOf("name", row), ...cellsOf("members", row).flatMap((cell) => cell.split("\t"))].map((name) => name.toLowerCase()));
    this.loci = this.columns.find((column) => column.kind === "locus")?.cells;
    this.columns = this.columns.filter((column) => column.kind !== "members");
    this.addControls(root);
    const table = add(root, "table");
    this.addHeadings(add(table, "thead"));
    this.body = add(table, "tbody");
    this.search();
  }

  addControls(root) {
    const bar = add(root, "div", { className: "controls" });
    // The browser would restore the box after Back without telling us, so we keep its text ourselves.
    const value = history.state?.[this.name] ?? "";
    this.box = add(bar, "input", { type: "search", autocomplete: "off", placeholder: root.dataset.hint, value });
    this.box.setAttribute("aria-label", root.dataset.hint);
    this.box.addEventListener("input", () => {
      this.search();
      history.replaceState({ ...history.state, [this.name]: this.box.value }, "");
    });
    this.status = add(bar, "span", { className: "count", role: "status" });
    [this.previous, this.next] = [["Previous", -PAGE], ["Next", PAGE]].map(([textContent, step]) =>
      add(bar, "button", { type: "button", textContent, onclick: () => this.draw(this.first + step) }));
    const link = add(bar, "a", { href: "#", download: `${this.name}.csv`, textContent: "Save as CSV" });
    link.addEventListener("click", () => offer(link, this.csv(), "text/csv"));
  }

  addHeadings(head) {
    const [groups, titles] = [add(head, "tr", { className: "groups" }), add(head, "tr")];
    this.columns.forEach((column, place) => {
      column.opens = place > 0 && column.group !== this.columns[place - 1].group;
      const className = `${column.kind}${column.opens ? " opens" : ""}`;
      if (place === 0 || column.opens) add(groups, "th", { textContent: column.group, className });
      else groups.lastChild.colSpan += 1;
      const heading = add(titles, "th", { className, onclick: () => this.sort(heading, column) });
      const button = add(heading, "button", { type: "button", textContent: column.title });
      if (column.group) button.dataset.group = column.group;
    });
  }

  // Ties keep the order of significance, and empty cells stay last in both directions.
  sort(heading, { cells, kind }) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const numeric = kind === "number" || kind === "interval";
    const keys = numeric ? cells.map(sortKey) : cells;
    const compare = numeric ? (a, b) => a - b : collator.compare;
    const empty = (row) => keys[row] === "" || Number.isNaN(keys[row]);
    this.sorted = [...this.ranking].sort((a, b) => empty(a) - empty(b) || sign * compare(keys[a], keys[b]) || 0);
    this.search();
  }

  // A name may hold commas and spaces, so the text is a list only if no name or remark matches it whole.
  // In a list, TP53 means that gene, and not TP53BP1 too.
  search() {
    const text = this.box.value.trim().toLowerCase();
    const holding = (part) => this.sorted.filter((row) => this.searchable[row].some((name) => name.includes(part)));
    this.matches = this.inRegion(text);
    this.absent = [];
    if (!this.matches.length) this.matches = holding(text);
    if (!this.matches.length && text.includes(" ")) {
      const fitting = this.notes.map(([, remark]) => remark.toLowerCase().startsWith(text));
      this.matches = this.sorted.filter((row) => fitting[this.noted[row]]);
    }
    if (!this.matches.length) {
      const named = this.rowsByName();
      const found = new Set();
      const terms = text.split(/[,;\t]+/).map((term) => term.trim());
      for (const term of terms.flatMap((each) => (named.has(each) ? each : each.split(/\s+/))).filter(Boolean)) {
        const rows = named.get(term) ?? holding(term);
        if (!rows.length) this.absent.push(term);
        for (const row of rows) found.add(row);
      }
      this.matches = this.sorted.filter((row) => found.has(row));
    }
    this.draw(0);
  }

  // As in chr7, 7:5200000 or chr7:5,000,000-6,000,000.
  inRegion(text) {
    const parts = /^(?=chr|.*:)(?:chr)?([\w.]+)(?::(\d+)?(?:-(\d+))?)?$/.exec(text.replaceAll(",", ""));
    if (!parts || !this.loci) return [];
    const [first, last] = [Number(parts[2] ?? 0), Number(parts[3] ?? parts[2] ?? Infinity)];
    return this.sorted.filter((row) => {
      const [chromosome, position = 0] = this.loci[row].toLowerCase().replace(/^chr/, "").split(":");
      return chromosome === parts[1] && Number(position) >= first && Number(position) <= last;
    });
  }

  rowsByName() {
    if (!this.named) {
      this.named = new Map();
      this.searchable.forEach((names, row) => names.filter(Boolean).forEach((name) => {
        if (!this.named.has(name)) this.named.set(name, []);
        this.named.get(name).push(row);
      }));
    }
    return this.named;
  }

  draw(first) {
    this.first = first;
    const rows = this.matches.slice(first, first + PAGE);
    this.body.replaceChildren();
    for (const row of rows) {
      const [className, remark] = this.notes[this.noted[row]] ?? [""];
      const line = add(this.body, "tr", { className: `${className}${remark ? " noted" : ""}` });
      this.columns.forEach((column, place) => this.addCell(line, column, row, place ? "td" : "th"));
      if (remark) {
        const below = add(this.body, "tr", { className: `${className} note` });
        add(below, "td", { colSpan: this.columns.length, textContent: remark });
      }
    }
    const range = `Rows ${count(first + 1)} to ${count(first + rows.length)} of ${count(this.matches.length)}`;
    const absent = this.absent.length ? `. Not found: ${this.absent.join(", ")}` : "";
    this.status.textContent = rows.length ? range + absent : "No match";
    this.status.classList.toggle("cut", rows.length < this.ranking.length);
    this.previous.disabled = first === 0;
    this.next.disabled = first + PAGE >= this.matches.length;
  }

  addCell(line, column, row, name) {
    const text = column.cells[row];
    const cell = add(line, name, { className: `${column.kind}${column.opens ? " opens" : ""}` });
    cell.dataset.label = column.kind === "interval" || !column.group || column.opens ? column.label : column.title;
    if (name === "th") return add(cell, "span", { textContent: text });
    if (column.kind !== "interval" || !text) return cell.append(text);
    const [estimate, low, high] = text.split(" ");
    cell.append(`${estimate} `);
    add(cell, "small", { textContent: `[${low}, ${high}]` });
  }

  csv() {
    // A spreadsheet would run text that starts like a formula.
    const quoted = (text) => `"${text.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
    const labels = this.columns.flatMap(({ kind, label, group }) =>
      (kind === "interval" ? [label, `${group}: lower limit`, `${group}: upper limit`] : label));
    const cells = (row) => this.columns.flatMap(({ kind, cells }) => {
      if (kind === "interval") return (cells[row] || "  ").split(" ");
      return kind === "number" ? cells[row] : quoted(cells[row]);
    });
    const lines = this.matches.map((row) => [...cells(row), quoted(this.notes[this.noted[row]]?.[1] ?? "")]);
    return [[...labels, "Note"].map(quoted), ...lines].map((line) => `${line.join(",")}\n`).join("");
  }
}

for (const root of document.querySelectorAll(".long")) new LongTable(root);

for (const link of document.querySelectorAll("figcaption a")) {
  const drawing = [...link.closest("figure").querySelectorAll("svg")].at(-1);
  link.addEventListener("click", () => offer(link, new XMLSerializer().serializeToString(drawing), "image/svg+xml"));
}

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open])")];
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of opened) details.open = false;
});
