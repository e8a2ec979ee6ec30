// The list of utterances: its filters, pages, buttons and keys.

const PAGE_SIZE = 20;
const getById = (id) => document.getElementById(id);
const formatNumber = (count) => count.toLocaleString("en");

const sets = await decodePayload();
const rows = createRows(sets);
const section = getById("utterances");
const state = new ReviewState(sets, rows, `uttprep ${section.dataset.corpus} ${location.pathname}`);
const filterButtons = [...document.querySelectorAll("[data-filter]")];
const flagDescriptions = new Map(filterButtons.map((button) => [button.dataset.filter.replace("flag ", ""), button.title]));
const sortedRows = new Map();
const rowsByCard = new WeakMap();
// The history entry holds the view, so that reload and Back restore it.
const view = { query: "", order: "rank 1", filters: {}, page: 0, ...history.state };
let matches = [];
let activeCard = null;

const isCorrected = (row) => state.corrections.size > 0 && listTranscripts(row).some(([key]) => state.corrections.has(key));

function passesFilters(row) {
  const { flag, set, state: reviewState } = view.filters;
  return (
    (!flag || row.flags?.includes(flag)) &&
    (!set || row.set.name === set) &&
    (!reviewState || (reviewState === "drop" ? state.drops.has(row.key) : isCorrected(row)))
  );
}

function updateView(changes) {
  Object.assign(view, { page: 0 }, changes);
  if (!sortedRows.has(view.order)) sortedRows.set(view.order, sortRows(rows, view.order));
  matches = searchRows(rows, sortedRows.get(view.order), view.query);
  if (Object.values(view.filters).some(Boolean)) matches = matches.filter(passesFilters);
  view.page = Math.max(Math.min(view.page, Math.ceil(matches.length / PAGE_SIZE) - 1), 0);
  history.replaceState(view, "");

  const start = view.page * PAGE_SIZE;
  const cards = matches.slice(start, start + PAGE_SIZE).map((row) => {
    const card = createCard(row, flagDescriptions);
    rowsByCard.set(card, row);
    return card;
  });
  pauseAll();
  getById("list").replaceChildren(...cards);
  activeCard = null;
  const range = matches.length > PAGE_SIZE ? `${formatNumber(start + 1)} to ${formatNumber(start + cards.length)} of ` : "";
  getById("matches").textContent = `${range}${formatNumber(matches.length)} utterance${matches.length === 1 ? "" : "s"}`;
  getById("previous-page").disabled = view.page === 0;
  getById("next-page").disabled = start + PAGE_SIZE >= matches.length;
  getById("drop-matches").hidden = matches.length === 0 || matches.length === rows.length;
  getById("drop-matches").textContent = `Drop all ${formatNumber(matches.length)}`;
  for (const button of filterButtons) {
    const [kind, value] = parseFilter(button);
    button.ariaPressed = view.filters[kind] === value;
  }
  renderState();
}

const parseFilter = (button) => button.dataset.filter.match(/(\w+) (.*)/).slice(1);

function renderState() {
  for (const card of getById("list").children) {
    const row = rowsByCard.get(card);
    for (const checkbox of card.querySelectorAll("input")) checkbox.checked = state.drops.has(row.key);
    if (isCorrected(row) && !getValue(row, "sources")) openEditors(card, row, state.corrections);
    card.classList.toggle("corrected", isCorrected(row));
    for (const editor of card.querySelectorAll("textarea:not(:focus)")) {
      const text = state.corrections.get(editor.name) ?? editor.defaultValue;
      if (editor.value !== text) editor.value = text;
    }
  }
  getById("count").textContent = `${formatNumber(state.drops.size)} to drop, ${formatNumber(state.corrections.size)} corrected`;
  getById("undo").disabled = !state.canUndo;
  getById("clear").disabled = state.drops.size === 0;
  getById("save-corrections").hidden = state.corrections.size === 0;
  const withheldCount = sets.reduce((sum, set) => sum + set.withheldCorrectionCount, 0);
  const notice = [
    !state.isStored && "The browser cannot store your selection. Save it before you leave this page.",
    withheldCount > 0 && `Earlier corrections of dropped text (${withheldCount}) are not in this page. To keep them, append the saved lines to your earlier file.`,
  ].filter(Boolean);
  Object.assign(getById("notice"), { textContent: notice.join(" "), hidden: notice.length === 0 });
}

function applyChange(change) {
  state.applyChange(change);
  renderState();
}

function toggleDrop(card) {
  const row = rowsByCard.get(card);
  if (!row.isAbsent) applyChange((drops) => drops.delete(row.key) || drops.add(row.key));
}

/** Stores every keystroke, as one undo step for each time that the editor has the focus. */
function storeCorrection(editor) {
  const normalizeSpaces = (text) => text.trim().split(/\s+/).join(" ");
  const text = normalizeSpaces(editor.value) || normalizeSpaces(editor.defaultValue);
  const isUnchanged = text === normalizeSpaces(editor.defaultValue) && !state.appliedCorrections.has(editor.name);
  if (editor.dataset.isEdited) state.undoChange();
  editor.dataset.isEdited = true;
  applyChange((_, corrections) => (isUnchanged ? corrections.delete(editor.name) : corrections.set(editor.name, text)));
}

function startCorrection(card) {
  openEditors(card, rowsByCard.get(card), state.corrections);
  card.querySelector("textarea")?.focus();
}

function downloadFile(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "text/plain;charset=utf-8" }));
  createElement("a", { href: url, download: name }).click();
}

function focusCard(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function turnPage(step) {
  if (getById(step > 0 ? "next-page" : "previous-page").disabled) return false;
  updateView({ page: view.page + step });
  focusCard(getById("list").firstElementChild);
  return true;
}

function moveFocus(step) {
  const list = getById("list");
  const card = activeCard ? activeCard[step > 0 ? "nextElementSibling" : "previousElementSibling"] : list.firstElementChild;
  if (card) focusCard(card);
  else if (turnPage(step) && step < 0) focusCard(list.lastElementChild);
}

function playNextDoubtfulWord(card) {
  const words = [...card.querySelectorAll(".doubtful")];
  const index = Number(card.dataset.nextWord ?? 0);
  card.dataset.nextWord = index + 1;
  if (words.length) playFromWord(card, words[index % words.length]);
}

const buttonActions = {
  undo: () => (state.undoChange(), renderState()),
  clear: () => applyChange((drops) => drops.clear()),
  "drop-matches": () => applyChange((drops) => matches.forEach((row) => row.isAbsent || drops.add(row.key))),
  "save-drops": () => downloadFile("drop.txt", state.formatDropList()),
  "save-corrections": () => downloadFile("corrections.txt", state.formatCorrections()),
  "previous-page": () => turnPage(-1),
  "next-page": () => turnPage(1),
};
const pageKeys = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  u: buttonActions.undo,
  s: () => (buttonActions["save-drops"](), state.corrections.size > 0 && buttonActions["save-corrections"]()),
  "/": () => getById("search").focus(),
};
const cardKeys = { p: togglePlayback, w: playNextDoubtfulWord, d: toggleDrop, c: startCorrection };

for (const [id, action] of Object.entries(buttonActions)) getById(id).addEventListener("click", action);
for (const button of filterButtons) {
  const [kind, value] = parseFilter(button);
  button.addEventListener("click", () => updateView({ filters: { ...view.filters, [kind]: view.filters[kind] === value ? null : value } }));
}
for (const [id, property] of [["search", "query"], ["sort", "order"]]) {
  const control = getById(id);
  if (history.state) control.value = view[property];
  view[property] = control.value || (id === "sort" ? "rank 1" : "");
  control.addEventListener("input", () => {
    updateView({ [property]: control.value });
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  });
}

const list = getById("list");
list.addEventListener("focusin", ({ target }) => {
  activeCard = target.closest("article");
  delete target.dataset.isEdited;
});
list.addEventListener("focusout", () => setTimeout(renderState)); // An emptied editor reverts.
list.addEventListener("input", ({ target }) => (target.matches("textarea") ? storeCorrection(target) : target.matches("input") && toggleDrop(target.closest("article"))));
list.addEventListener("click", ({ target }) => {
  if (target.matches("[data-start]")) playFromWord(target.closest("article"), target);
  else if (target.matches(".correct")) startCorrection(target.closest("article"));
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = event.target.matches("textarea, #search, select");
  if (isTyping && (event.key === "Enter" || event.key === "Escape") && !event.target.matches("select")) {
    focusCard(event.target.closest("article") ?? list.firstElementChild);
  } else if (!isTyping && pageKeys[event.key]) pageKeys[event.key]();
  else if (!isTyping && cardKeys[event.key] && activeCard) cardKeys[event.key](activeCard);
  else return;
  event.preventDefault();
});

// Another tab, or this page after Back, may have changed the stored edits.
for (const type of ["storage", "pageshow"]) addEventListener(type, () => (state.loadEdits(), renderState()));
// Keeps a focused element from scrolling behind the sticky bar.
new ResizeObserver(() => document.documentElement.style.setProperty("--bar-height", `${getById("bar").offsetHeight}px`)).observe(getById("bar"));

const total = Math.max(Number(section.dataset.total), rows.length);
const embeddedCount = sets.flatMap((set) => [...set.details.values()]).filter((details) => details.before || details.after).length;
getById("coverage").textContent =
  (rows.length < total ? `This page holds the ${formatNumber(rows.length)} most suspect of ${formatNumber(total)} utterances.` : `This page holds all ${formatNumber(total)} utterances.`) +
  ` The audio of ${embeddedCount} is embedded; the rest plays when the page is opened in the run's directory.`;
updateView({ page: view.page });
