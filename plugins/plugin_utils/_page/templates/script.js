// What belongs to one cluster has data-of, and what only holds such things has data-group.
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
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean), active = Boolean(chosen || words.length);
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
