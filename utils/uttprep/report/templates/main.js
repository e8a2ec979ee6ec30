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
const view = { query: "", order: "rank 1", filters: {}, page: 0, activeKey: null, scrollY: 0, ...history.state };
let matches = [];
let activeCard = null;
let selectedCount = 0;

const isSelected = (row) => state.drops.size > 0 && listMatchingKeys(row).some((key) => state.drops.has(key));
// The ids are tested first, so that a scan of all rows does not parse every transcript.
const isCorrected = (row) =>
  state.corrections.size > 0 &&
  (getValue(row, "sources") !== null || state.corrections.has(row.key)) &&
  listTranscripts(row).some(([key]) => state.corrections.has(key));

function passesFilters(row) {
  const { flag, set, state: reviewState } = view.filters;
  return (
    (!flag || row.flags?.includes(flag)) &&
    (!set || row.set.name === set) &&
    (!reviewState || (reviewState === "drop" ? isSelected(row) : isCorrected(row)))
  );
}

function findMatches() {
  if (!sortedRows.has(view.order)) sortedRows.set(view.order, sortRows(rows, view.order));
  const joinCorrections = (row) => listTranscripts(row).map(([key]) => state.corrections.get(key) ?? "").join("\n").normalize();
  const correctionsByRow = new Map(view.query && state.corrections.size ? rows.filter(isCorrected).map((row) => [row, joinCorrections(row)]) : []);
  const found = searchRows(rows, sortedRows.get(view.order), view.query, correctionsByRow);
  return Object.values(view.filters).some(Boolean) ? found.filter(passesFilters) : found;
}

function storeView(changes) {
  history.replaceState(Object.assign(view, changes), "");
}

/** Return to the utterance that had the focus, which a rerun may have moved to another page. */
function restoreView() {
  const { activeKey, page, scrollY } = view;
  const index = findMatches().findIndex((row) => row.key === activeKey && row.index !== undefined);
  updateView({ page: index < 0 ? page : Math.floor(index / PAGE_SIZE) });
  if (scrollY) scrollTo(0, scrollY);
  if (index >= 0) focusCard(getById("list").children[index % PAGE_SIZE]);
}

function updateView(changes) {
  Object.assign(view, { page: 0, activeKey: null }, changes);
  matches = findMatches();
  view.page = Math.max(Math.min(view.page, Math.ceil(matches.length / PAGE_SIZE) - 1), 0);
  storeView();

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
    for (const checkbox of card.querySelectorAll("input")) checkbox.checked = isSelected(row);
    if (isCorrected(row) && !getValue(row, "sources")) openEditors(card, row, state.corrections);
    card.classList.toggle("corrected", isCorrected(row));
    for (const button of card.querySelectorAll(".revert")) button.hidden = !state.corrections.has(button.name);
    for (const editor of card.querySelectorAll("textarea")) {
      const text = state.corrections.get(editor.name) ?? editor.defaultValue;
      // An editor keeps the focus in a background tab, where it must follow the other tab's edit.
      const isTyping = editor === document.activeElement && readCorrection(editor) === (state.corrections.get(editor.name) ?? null);
      if (!isTyping && editor.value !== text) editor.value = text;
    }
  }
  getById("undo").disabled = !state.canUndo;
  getById("clear").disabled = state.drops.size === 0;
  getById("save-corrections").hidden = !hasCorrectionsToSave();
  const notice = "The browser cannot store your selection. Save it before you leave this page.";
  Object.assign(getById("notice"), { textContent: state.isPersistent ? "" : notice, hidden: state.isPersistent });
  getById("count").textContent = `${formatNumber(selectedCount)} to drop, ${formatNumber(state.corrections.size)} corrected`;
}

/** It visits every row, so it is not part of `renderState`, which follows each keystroke. */
function renderSelection() {
  const selected = rows.filter(isSelected);
  selectedCount = selected.length;
  const keptFlags = selected.flatMap((row) => (getValue(row, "reason") ? [] : (row.flags ?? [])));
  const selectedByFlag = Map.groupBy(keptFlags, (flag) => flag);
  for (const chip of document.querySelectorAll(".chip")) {
    chip.querySelector("b").textContent = formatNumber(chip.dataset.count - (selectedByFlag.get(parseFilter(chip)[1])?.length ?? 0));
  }
  renderState();
}

// An empty file takes back the corrections that the run applied.
const hasCorrectionsToSave = () => state.corrections.size > 0 || state.hasAppliedCorrections;

function editDrops(edits) {
  state.applyEdits("drops", edits);
  renderSelection();
}

const listDropEdits = (selection) => selection.filter((row) => !row.isAbsent).flatMap(listDropKeys).map((key) => [key, true]);

function toggleDrop(card) {
  const row = rowsByCard.get(card);
  if (row.isAbsent) return;
  if (!isSelected(row)) return editDrops(listDropEdits([row]));
  // One line may drop several segments, of which the others stay selected.
  const keys = new Set(listMatchingKeys(row).filter((key) => state.drops.has(key)));
  const others = rows.filter((other) => other !== row && listMatchingKeys(other).some((key) => keys.has(key)));
  editDrops([...keys.values().map((key) => [key, null]), ...others.map((other) => [other.key, true])]);
}

/** Null for an editor that is empty or has the original transcript. */
function readCorrection(editor) {
  const normalizeSpaces = (text) => text.split(/[\s\p{Cc}]+/u).filter(Boolean).join(" "); // As tokenize_text reads it
  const text = normalizeSpaces(editor.value);
  return text && text !== normalizeSpaces(editor.defaultValue) ? text : null;
}

/** Stores every keystroke, as one undo step for each time that the editor has the focus. */
function storeCorrection(editor) {
  state.applyEdits("corrections", [[editor.name, readCorrection(editor)]], "isEdited" in editor.dataset);
  editor.dataset.isEdited = true;
  renderState();
}

function revertCorrection(button) {
  focusCard(button.closest("article"));
  state.applyEdits("corrections", [[button.name, null]]);
  renderState();
}

function startCorrection(card) {
  openEditors(card, rowsByCard.get(card), state.corrections);
  card.querySelector("textarea")?.focus();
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

function playNextLowConfidenceWord(card) {
  const words = [...card.querySelectorAll(".low-confidence")];
  const index = Number(card.dataset.nextWord ?? 0);
  card.dataset.nextWord = index + 1;
  if (words.length) playFromWord(card, words[index % words.length]);
}

const buttonActions = {
  undo: () => (state.undoEdits(), renderSelection()),
  clear: () => editDrops([...state.drops.keys()].map((key) => [key, null])),
  "drop-matches": () => editDrops(listDropEdits(matches.filter((row) => !isSelected(row)))),
  "save-drops": () => saveFile("drops"),
  "save-corrections": () => saveFile("corrections"),
  "previous-page": () => turnPage(-1),
  "next-page": () => turnPage(1),
};
const pageKeys = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  u: buttonActions.undo,
  s: async () => (await saveFile("drops"), hasCorrectionsToSave() && saveFile("corrections")),
  "/": () => getById("search").focus(),
};
const cardKeys = { p: togglePlayback, w: playNextLowConfidenceWord, d: toggleDrop, c: startCorrection };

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
  storeView({ activeKey: rowsByCard.get(activeCard).key });
  // A player's controls consume every key while they have the focus, so a click must not leave it there.
  if (target.matches("audio:hover:not(:focus-visible)")) activeCard.focus({ preventScroll: true });
});
list.addEventListener("focusout", () => setTimeout(renderState)); // An emptied editor reverts.
list.addEventListener("input", ({ target }) => (target.matches("textarea") ? storeCorrection(target) : target.matches("input") && toggleDrop(target.closest("article"))));
list.addEventListener("click", ({ target }) => {
  if (target.matches("[data-start]")) playFromWord(target.closest("article"), target);
  else if (target.matches(".correct")) startCorrection(target.closest("article"));
  else if (target.matches(".revert")) revertCorrection(target);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || getById("merge").open) return;
  const isTyping = event.target.matches("textarea, #search, select");
  if (isTyping && (event.key === "Enter" || event.key === "Escape") && !event.target.matches("select")) {
    focusCard(event.target.closest("article") ?? list.firstElementChild);
  } else if (!isTyping && pageKeys[event.key]) pageKeys[event.key]();
  else if (!isTyping && cardKeys[event.key] && activeCard) cardKeys[event.key](activeCard);
  else return;
  event.preventDefault();
});

// Another tab, or this page after Back, may have changed the stored edits. "Drop all" sends an event for each.
const changedKeys = new Set();
addEventListener("storage", ({ key }) => {
  if (!changedKeys.size) {
    setTimeout(() => {
      state.loadEdits(changedKeys.has(null) ? undefined : changedKeys);
      changedKeys.clear();
      renderSelection();
    });
  }
  changedKeys.add(key);
});
for (const type of ["pageshow", "focus"]) addEventListener(type, () => (state.loadEdits(), renderSelection()));
// The browser would restore the position before the list exists.
history.scrollRestoration = "manual";
addEventListener("scrollend", () => storeView({ scrollY }));
// Keeps a focused element from scrolling behind the sticky bar.
new ResizeObserver(() => document.documentElement.style.setProperty("--bar-height", `${getById("bar").offsetHeight}px`)).observe(getById("bar"));

const total = Math.max(Number(section.dataset.total), rows.length);
const embeddedCount = sets.flatMap((set) => [...set.details.values()]).filter((details) => details.before || details.after).length;
getById("coverage").textContent =
  (rows.length < total ? `This page holds the ${formatNumber(rows.length)} most suspect of ${formatNumber(total)} utterances.` : `This page holds all ${formatNumber(total)} utterances.`) +
  (embeddedCount === rows.length ? " Their audio is embedded." : ` The audio of ${embeddedCount} is embedded; the rest plays when the page is opened in the run's directory.`);
restoreView();
renderSelection();
