"use strict";
// Text from the user's file only ever becomes textContent.
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const colourOf = new Map(data.colours);
const hiddenGroups = new Set();
const rows = data.rows.map((row, index) => ({ ...row, xyz: point(data.xyz[index]), bonds: data.bonds[index] }));
const SURROUNDINGS = 5; // Å
const PLOT = { left: 42, right: 310, top: 10, bottom: 155 };
let listed = rows, chosen = null, viewer = null, protein = null, spheres = null;

function point([x, y, z]) {
  return { x, y, z };
}

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function swatch(group) {
  const dot = document.createElement("span");
  dot.className = "swatch";
  dot.style.background = colourOf.get(group);
  return dot;
}

function cellText(column, value) {
  const decimals = { votes: 0, k: 0, b: 1, density: 1, ligand_distance: 1 }[column] ?? 2;
  return typeof value === "number" ? value.toFixed(decimals) : (value ?? "");
}

function buildTable() {
  const header = add($("thead"), "tr");
  const style = data.columns.map((name) => (rows.some((row) => typeof row[name] === "number") ? "number" : name));
  data.columns.forEach((name, index) => {
    const cell = add(header, "th", { class: style[index], scope: "col" });
    add(cell, "button", {}, name);
    cell.onclick = () => sortBy(name, cell);
  });
  for (const row of rows) {
    row.line = add($("tbody"), "tr");
    data.columns.forEach((name, index) => add(row.line, "td", { class: style[index] }, cellText(name, row[name])));
    row.line.firstChild.prepend(swatch(row.group));
    row.line.onclick = () => choose(row);
  }
}

function sortBy(column, cell) {
  const sign = cell.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of cell.parentNode.children) other.removeAttribute("aria-sort");
  cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const collator = new Intl.Collator("en", { numeric: true });
  const isEmpty = (row) => row[column] === null || row[column] === "";
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  listed = [...rows].sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(a[column], b[column]));
  for (const row of listed) $("tbody").append(row.line);
}

function buildFilters() {
  for (const group of colourOf.keys()) {
    const label = add($("#filters"), "label");
    const box = add(label, "input", { type: "checkbox", checked: "", value: group });
    label.append(swatch(group), `${group} (${rows.filter((row) => row.group === group).length})`);
    box.onchange = () => {
      hiddenGroups[box.checked ? "delete" : "add"](group);
      for (const row of rows) row.line.hidden = hiddenGroups.has(row.group);
      drawPlots();
      if (viewer) drawSpheres();
    };
  }
}

function shownRows() {
  return listed.filter((row) => !hiddenGroups.has(row.group));
}

// Round ticks that span the values.
function ticksFor(values, smallestStep) {
  const low = values.reduce((a, b) => Math.min(a, b), 0), high = values.reduce((a, b) => Math.max(a, b), 1);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = Math.max(smallestStep, [1, 2, 5, 10].map((n) => n * unit).find((size) => (high - low) / size <= 5.001));
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, n) => +((first + n) * step).toFixed(6));
}

// Draws a plot's frame, with a probability along the bottom, and returns its two scales.
function drawAxes(svg, xTitle, yTitle, ticks) {
  const { left, right, top, bottom } = PLOT;
  const x = (value) => left + value * (right - left);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
  svg.replaceChildren();
  for (const tick of ticks) {
    add(svg, "line", { x1: left, x2: right, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: left - 5, y: y(tick) + 3, "text-anchor": "end" }, tick);
  }
  const centred = { "text-anchor": "middle" };
  for (const tick of ticksFor([], 0)) add(svg, "text", { x: x(tick), y: bottom + 13, ...centred }, tick);
  add(svg, "text", { x: x(0.5), y: bottom + 28, ...centred }, xTitle);
  add(svg, "text", { transform: `translate(12 ${(top + bottom) / 2 + 4}) rotate(-90)`, ...centred }, yTitle);
  return [x, y];
}

function drawHistogram(svg, column) {
  const bins = Array.from({ length: 20 }, () => []);
  for (const row of shownRows()) bins[Math.min(Math.floor(row[column] * bins.length), bins.length - 1)].push(row);
  const [x, y] = drawAxes(svg, data.titles[column], "count", ticksFor(bins.map((bin) => bin.length), 1));
  bins.forEach((bin, index) => {
    let below = 0;
    for (const [group, fill] of colourOf) {
      const count = bin.filter((row) => row.group === group).length;
      const size = { width: x(0.9 / bins.length) - x(0), height: y(0) - y(count) };
      if (count) add(svg, "rect", { x: x(index / bins.length), y: y((below += count)), fill, ...size });
    }
  });
}

function drawScatter(svg, [across, up]) {
  const known = shownRows().filter((row) => row[across] !== null && row[up] !== null);
  const [x, y] = drawAxes(svg, data.titles[across], data.titles[up], ticksFor(known.map((row) => row[up]), 0));
  for (const row of known) {
    const stroke = colourOf.get(row.group), fill = row.is_water ? stroke : "white";
    row.dot = add(svg, "circle", { cx: x(row[across]), cy: y(row[up]), r: 2, fill, stroke });
    row.dot.classList.toggle("chosen", row === chosen);
    row.dot.onclick = () => choose(row);
    add(row.dot, "title", {}, row.water);
  }
}

function drawPlots() {
  drawHistogram($("#histogram"), data.histogram);
  drawScatter($("#scatter"), data.scatter);
}

function choose(row) {
  for (const element of document.querySelectorAll(".chosen")) element.classList.remove("chosen");
  chosen = row;
  row.line.classList.add("chosen");
  row.dot?.classList.add("chosen");
  row.line.scrollIntoView({ block: "nearest" });
  const facts = [row.group, row.flags, row.contacts && `bonds to ${row.contacts}`].filter(Boolean);
  $("#chosen").textContent = `${row.water}: ${facts.join("; ")}`;
  if (viewer) centreOn(row);
}

function startViewer() {
  try {
    viewer = $3Dmol.createViewer($("#viewer"), { backgroundColor: "white" });
  } catch (error) {
    $("#offline").textContent = "The 3-D view needs WebGL, which this browser has switched off.";
    return;
  }
  $("#offline").remove();
  protein = viewer.addModel(data.model, "pdb");
  spheres = viewer.addModel();
  spheres.addAtoms(rows.map((row, index) => ({ ...row.xyz, elem: "O", properties: { index } })));
  spheres.setClickable({}, true, (atom) => choose(rows[atom.properties.index]));
  drawProtein(1);
  viewer.zoomTo();
  drawSpheres();
  if (chosen) centreOn(chosen);
}

function drawProtein(opacity) {
  protein.setStyle({}, { cartoon: { color: "#c5cdd6", opacity } });
  protein.setStyle({ hetflag: true }, { stick: { colorscheme: "greenCarbon", radius: 0.18 }, sphere: { scale: 0.18 } });
}

function drawSpheres() {
  spheres.setStyle({}, {});
  for (const [group, color] of colourOf) {
    for (const [isWater, radius] of [[true, 0.5], [false, 0.3]]) {
      const matches = (row) => row.group === group && row.is_water === isWater && !hiddenGroups.has(group);
      spheres.setStyle({ predicate: (atom) => matches(rows[atom.properties.index]) }, { sphere: { color, radius } });
    }
  }
  viewer.render();
}

function centreOn(row) {
  const { x, y, z } = row.xyz;
  const near = { predicate: (atom) => Math.hypot(atom.x - x, atom.y - y, atom.z - z) < SURROUNDINGS };
  drawProtein(0.45);
  const residues = new Set(protein.selectedAtoms(near).map((atom) => `${atom.chain}/${atom.resi}`));
  const inResidues = (atom) => !atom.hetflag && residues.has(`${atom.chain}/${atom.resi}`);
  protein.setStyle({ predicate: inResidues }, { stick: { radius: 0.15 } }, true);
  viewer.removeAllShapes().removeAllLabels();
  for (const end of row.bonds) {
    viewer.addCylinder({ start: row.xyz, end: point(end), radius: 0.05, dashed: true, color: "#333333" });
  }
  viewer.addSphere({ center: row.xyz, radius: 0.85, color: colourOf.get(row.group), opacity: 0.55 });
  viewer.addLabel(row.water, { position: row.xyz, screenOffset: { x: 18, y: -18 }, fontSize: 13, inFront: true });
  const target = { model: spheres, predicate: (atom) => rows[atom.properties.index] === row };
  viewer.zoomTo(target).zoom(0.9);
  viewer.setSlab(-7, 9);
  viewer.render();
}

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], shown = shownRows();
  const next = step && shown[shown.indexOf(chosen) + step];
  if (next) {
    event.preventDefault();
    choose(next);
  }
});

buildFilters();
buildTable();
drawPlots();
