// The reviewer's drops and corrections. They start from those that the run applied, so that a saved
// file loses nothing. The differences from those are kept in localStorage.

class ReviewState {
  #undoStack = [];

  constructor(sets, rows, storageKey) {
    this.rows = rows;
    this.storageKey = storageKey;
    this.appliedDrops = new Set(sets.flatMap((set) => set.listedIds.map((id) => qualifyId(set, id))));
    this.appliedCorrections = new Map(
      sets.flatMap((set) => set.corrections.map(([id, text]) => [qualifyId(set, id), text])),
    );
    this.drops = new Set(this.appliedDrops);
    this.corrections = new Map(this.appliedCorrections);
    this.isStored = true;
    this.loadEdits();
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  loadEdits() {
    try {
      const edits = JSON.parse(localStorage.getItem(this.storageKey));
      if (edits?.version !== 1 || !this.isStored) return;
      this.drops = this.appliedDrops.union(new Set(this.#removeRenamedSegments(edits.added))).difference(new Set(edits.removed));
      this.corrections = new Map([...this.appliedCorrections, ...edits.corrections]);
      this.#storeEdits(); // Forgets the edits that a rerun has applied since.
    } catch {
      this.isStored = false;
    }
  }

  /** Call `change(drops, corrections)` as one step that `undoChange` reverts. */
  applyChange(change) {
    this.#undoStack.push([this.drops, this.corrections]);
    this.#undoStack.splice(0, this.#undoStack.length - 100);
    [this.drops, this.corrections] = [new Set(this.drops), new Map(this.corrections)];
    change(this.drops, this.corrections);
    this.#storeEdits();
  }

  undoChange() {
    if (this.canUndo) [this.drops, this.corrections] = this.#undoStack.pop();
    this.#storeEdits();
  }

  formatDropList() {
    return [...this.drops].sort().map((key) => `${key}\n`).join("");
  }

  formatCorrections() {
    return [...this.corrections].map(([key, text]) => `${key} ${text}\n`).sort().join("");
  }

  /** A rerun may cut at other times, and then lists a dropped segment under its new id. */
  #removeRenamedSegments(keys) {
    const getSource = (key) => key.match(/(.+)-\d{7,}-\d{7,}$/)?.[1];
    const sources = new Set([...this.appliedDrops].map(getSource).filter(Boolean));
    const currentKeys = new Set(sources.size ? this.rows.map((row) => row.key) : []);
    return keys.filter((key) => currentKeys.has(key) || !sources.has(getSource(key)));
  }

  #storeEdits() {
    const edits = {
      version: 1,
      added: [...this.drops.difference(this.appliedDrops)],
      removed: [...this.appliedDrops.difference(this.drops)],
      corrections: [...this.corrections].filter(([key, text]) => this.appliedCorrections.get(key) !== text),
    };
    try {
      localStorage.setItem(this.storageKey, JSON.stringify(edits));
      this.isStored = true;
    } catch {
      this.isStored = false; // Storage is disabled or full.
    }
  }
}
