"use strict";
// Sorts, searches and opens rows. Without it, every row is simply in view.
const collator = new Intl.Collator(undefined, { numeric: true });
const folded = (text) => text.normalize("NFKC").toLowerCase();

class Listing {
  constructor(root) {
    this.root = root;
    this.table = root.querySelector("table");
    this.rows = [...this.table.tBodies];
    this.search = root.querySelector("input");
    this.group = root.querySelector(".group");
    this.filters = [...root.querySelectorAll("[data-filter]")];
    this.texts = new Map();
    for (const row of this.rows) {
      if (row.rows.length > 1 || row.dataset.leads) row.rows[0].tabIndex = 0;
      if (row.rows.length > 1) row.rows[0].ariaExpanded = "false";
    }
    this.search?.addEventListener("input", () => this.restart());
    root.addEventListener("click", (event) => this.choose(event.target));
    root.addEventListener("keydown", (event) => {
      if (event.target.matches("tr") && ["Enter", " "].includes(event.key)) {
        event.preventDefault();
        this.choose(event.target);
      }
    });
    this.restart();
  }

  choose(target) {
    const heading = target.closest("th"), line = target.closest("tbody > tr:first-child");
    if (heading) return this.sort(heading);
    if (line?.parentNode.dataset.leads) return tagged?.keep(line.parentNode.dataset);
    if (line?.ariaExpanded) line.ariaExpanded = String(line.ariaExpanded === "false");
    if (target.matches(".more")) {
      this.limit *= 4;
      return this.show();
    }
    if (target === this.group) target.hidden = true;
    else if (!this.filters.includes(target)) return;
    else for (const each of this.filters) each.ariaPressed = String(each === target && each.ariaPressed === "false");
    this.restart();
  }

  keep({ leads, name }) {
    Object.assign(this.group, { hidden: false, value: leads, textContent: name });
    for (const each of this.filters) each.ariaPressed = "false";
    this.search.value = "";
    this.restart();
    this.root.closest("section").scrollIntoView();
    this.group.focus({ preventScroll: true });
  }

  sort(heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1, isNumber = heading.matches(".n");
    for (const each of heading.parentNode.cells) each.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyed = this.rows.map((row) => {
      const cell = row.rows[0].cells[heading.cellIndex];
      return [isNumber ? Number(cell.dataset.key) : cell.textContent, row];
    });
    keyed.sort(([a], [b]) => (isNumber ? isNaN(a) - isNaN(b) || sign * (a - b) : sign * collator.compare(a, b)));
    this.rows = keyed.map(([, row]) => row);
    this.table.append(...this.rows);
    this.show();
  }

  textOf(row) {
    if (!this.texts.has(row)) {
      const parts = [...row.rows[0].cells, ...row.querySelectorAll(".full")];
      this.texts.set(row, folded(parts.map((each) => each.textContent).join(" ")));
    }
    return this.texts.get(row);
  }

  restart() {
    this.limit = Number(this.root.dataset.first);
    this.show();
  }

  show() {
    const words = folded(this.search?.value ?? "").split(/\s+/).filter(Boolean);
    const tags = this.filters.filter((each) => each.ariaPressed === "true").map((each) => each.dataset.filter);
    if (this.group && !this.group.hidden) tags.push(this.group.value);
    let found = 0;
    for (const row of this.rows) {
      const fits = tags.every((tag) => row.dataset.tags?.split(" ").includes(tag))
        && words.every((word) => this.textOf(row).includes(word));
      found += fits;
      row.hidden = !fits || found > this.limit;
    }
    const [shown, matching, all] = [Math.min(found, this.limit), found, this.rows.length].map((n) => n.toLocaleString("en"));
    const noun = this.root.dataset.noun, isFiltered = tags.length + words.length > 0;
    const start = found > this.limit ? `The first ${shown} of ` : "";
    this.root.querySelector("[role=status]").textContent =
      isFiltered ? `${start}${matching} that match, among ${all} ${noun}` : start && `${start}${all} ${noun}`;
    this.root.querySelector(".more").hidden = found <= this.limit;
  }
}

const tagged = [...document.querySelectorAll(".listing")]
  .map((root) => new Listing(root))
  .find((each) => each.root.matches(".tagged"));
document.documentElement.classList.add("live");
