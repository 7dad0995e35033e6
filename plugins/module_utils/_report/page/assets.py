"""Private to slipway.kube. The page's style and script. They are Python, since module_utils carries nothing else."""

from __future__ import annotations

STYLE = """
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --box: #fff; --rule: #d9dde3; --text: #1b2028; --quiet: #58616e;
  --bad: #b81f2d; --warn: #845400; --good: #146c36; --info: #0b5cc4;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #101318; --box: #191e26; --rule: #323a46; --text: #e4e8ee; --quiet: #9ea8b6;
    --bad: #ff8f8f; --warn: #e8b64c; --good: #62cf88; --info: #7db5ff;
  }
}
* { box-sizing: border-box; margin: 0; min-width: 0 }
[hidden] { display: none !important }
body {
  max-width: 84rem; margin: auto; padding: 1.5rem clamp(.6rem, 3vw, 2rem) 3rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: .875rem/1.45 system-ui, sans-serif;
  font-variant-numeric: tabular-nums;
}
h1 { font-size: clamp(1.25rem, 5vw, 1.6rem) } h2 { font-size: 1.1rem } h3 { font-size: 1em }
a { color: inherit; text-decoration-color: var(--quiet); text-underline-offset: .2em }
a:hover { color: var(--info) }
:focus-visible { outline: 2px solid var(--info); outline-offset: -1px }
small { color: var(--quiet); font-size: .9em; font-weight: 400 }
h3 small, .count small { margin-left: .4em }
pre, code { font: .92em/1.5 ui-monospace, monospace; white-space: pre-wrap }
pre + pre { margin-top: .4rem }
pre.wide { white-space: pre; overflow-x: auto }
summary { cursor: pointer }
.bad { color: var(--bad) } .warn { color: var(--warn) } .good { color: var(--good) }
.info { color: var(--info) } .quiet { color: var(--quiet) }
.badge { font-weight: 600; white-space: nowrap }

.filters { display: flex; flex-wrap: wrap; gap: .4rem; align-items: center; margin-top: .7rem }
button, input, .box { border: 1px solid var(--rule); border-radius: 6px; background: var(--box); color: inherit }
button, input { font: inherit; padding: .35rem .7rem }
input { width: min(100%, 26rem) }
input::placeholder { color: var(--quiet) }
button b { font-size: 1.15em; margin-right: .2em }
button:enabled { cursor: pointer }
button:enabled:hover { border-color: var(--quiet) }
button[aria-pressed=true] { box-shadow: 0 0 0 2px var(--text); text-decoration: underline }
section { margin-top: 1.6rem }
section > header { display: flex; flex-wrap: wrap; gap: 0 .8rem; align-items: baseline; margin-bottom: .5rem }

article.box { padding: .6rem .8rem }
.card { display: grid; gap: .3rem; margin-bottom: .5rem; border-left: 4px solid var(--quiet) }
.edge-bad { border-left-color: var(--bad) } .edge-warn { border-left-color: var(--warn) }
.card header, .names { display: flex; flex-wrap: wrap; gap: .25rem .9rem; font-weight: 600 }
.names small { margin-left: .4em }
.card pre { max-height: 12em; overflow-y: auto; margin: 0 }
.more > summary { color: var(--info); padding: .2rem 0; font-weight: 400 }
.filtering .more > summary { display: none }
.wave > div > .more > summary { padding-left: 1.7rem }
.findings { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 19rem), 1fr)); gap: .5rem }
.findings { align-items: start }
.line { display: grid; grid-template-columns: fit-content(60%) 1fr; gap: 0 .6rem; margin-top: .35rem }
.line small { grid-column: 1 / -1 }

.rows > * + * { border-top: 1px solid var(--rule) }
.version, .lane { display: grid; grid-template-columns: 19rem 1fr; gap: .2rem .8rem; padding: .5rem .8rem }
.version { grid-template-columns: 12rem 1fr }
.version h3 small { display: block; margin: 0 }
.chips { display: grid; grid-template-columns: repeat(auto-fill, minmax(9rem, 1fr)); gap: .2rem .6rem }
.chips { align-content: center }
.chip { text-decoration: none; font-size: .93em }
.chip:hover { text-decoration: underline }
.heading { position: sticky; top: 0; z-index: 1; border-radius: 6px 6px 0 0; box-shadow: 0 1px var(--rule) }
.heading { background: var(--box); color: var(--quiet); font-weight: 600 }
.lane, .row { padding-left: 1.7rem }
summary.lane, summary.row { position: relative; list-style: none }
summary::-webkit-details-marker { display: none }
:is(summary.lane, summary.row)::before { content: "▸" / ""; position: absolute; left: .7rem; top: .5rem }
[open] > :is(summary.lane, summary.row)::before { rotate: 90deg }
:is(summary.lane, summary.row):hover, .wave .lane:hover, .cluster[open] { background: var(--page) }
.wave div.lane { padding-block: .15rem }
.wave[open] { padding-bottom: .4rem }
svg { display: block; width: 100%; height: 18px; align-self: center; overflow: visible; fill: currentColor }
rect[height="14"] { stroke: var(--box) }
text { font-size: .85em; font-weight: 400; fill: currentColor }

.row { display: grid; gap: .3rem .7rem; padding-block: .5rem; padding-right: .8rem }
.row { grid-template-columns: 2.2fr 7.5rem 2.8rem 1.7fr 1.7fr 4rem 6.5rem 6.5rem 7rem }
.row i { position: absolute; clip-path: inset(50%); width: 1px; height: 1px; overflow: hidden; white-space: nowrap }
.count, .row > span > small { display: block }
.inside { padding: .2rem .8rem .8rem 1.7rem; scroll-margin-top: 14rem }
.cluster:has(:target) { box-shadow: inset 3px 0 var(--info) }
dl, .batch { display: grid; grid-template-columns: 7rem 1fr; gap: .4rem .8rem }
.batch { grid-template-columns: 9.5rem 1fr }
dt { color: var(--quiet) }

@media (max-width: 66rem) {
  .row.heading { display: none }
  .row.heading + * { border-top: 0 }
  .row { grid-template-columns: repeat(7, 1fr) }
  .row > :first-child { grid-column: 1 / -3 }
  .row > :nth-child(2) { grid-column: -3 / -1 }
  .row > :nth-child(n+3) i { all: unset; display: block; color: var(--quiet); font-size: .85em }
}
@media (max-width: 48rem) {
  .row { grid-template-columns: 1fr 1fr minmax(6.5rem, 1fr) }
  .row > :first-child { grid-column: 1 / -2 }
  .row > :nth-child(2) { grid-area: 1 / -2 / 3 / -1 }
  .row > :nth-child(3) { grid-column: 1 / -2; color: var(--quiet); margin-top: -.3rem }
  .row > :nth-child(3) i { display: inline; font-size: 1em }
  .version, .lane, dl, .batch { grid-template-columns: 1fr; gap: .1rem }
  dd, .batch { margin-bottom: .4rem }
}
@media print { #search { display: none } .heading { position: static } .card pre { max-height: none } }
"""

# What belongs to one cluster has data-of, and what only holds such things has data-group.
SCRIPT = """
const all = selector => [...document.querySelectorAll(selector)];
const [input] = all("input"), [output] = all("output"), buttons = all("button"), folds = all(".more, .wave");
const textOf = row => {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT), parts = [];
  while (walker.nextNode()) if (!walker.currentNode.parentNode.matches("i, dt")) parts.push(walker.currentNode.data);
  return parts.join(" ").toLowerCase();
};
const rows = all(".cluster").map(row => ({of: row.dataset.of, tags: row.dataset.tags.split(" "), text: textOf(row)}));
let chosen = "", wasOpen = null;

function filter() {
  const words = input.value.toLowerCase().split(/\\s+/).filter(Boolean), active = Boolean(chosen || words.length);
  const fits = row => (!chosen || row.tags.includes(chosen)) && words.every(word => row.text.includes(word));
  const shown = new Set(rows.filter(fits).map(row => row.of));
  for (const each of all("[data-of]")) each.hidden = !shown.has(each.dataset.of);
  for (const each of all("[data-group]")) each.hidden = !each.querySelector("[data-of]:not([hidden])");
  for (const button of buttons) button.setAttribute("aria-pressed", button.value === chosen);
  // A match must not hide in a fold.
  if (active) wasOpen ??= folds.map(fold => fold.open);
  if (wasOpen) folds.forEach((fold, index) => fold.open = active || wasOpen[index]);
  if (!active) wasOpen = null;
  document.body.classList.toggle("filtering", active);
  output.textContent = active ? `Showing ${shown.size} of ${rows.length}` : "";
}

for (const button of buttons) {
  button.disabled = false;
  button.onclick = () => { chosen = chosen === button.value ? "" : button.value; filter(); };
}
input.oninput = filter;
document.getElementById("search").hidden = rows.length < 2;
// Older browsers do not open a row for a link to its inside.
document.onclick = event => {
  const link = event.target.closest("a");
  if (link) document.querySelector(link.hash).parentNode.open = true;
};
"""
