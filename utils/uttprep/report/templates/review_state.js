// The reviewer's drops and corrections: those that the run applied, overridden by the stored edits.
// Both map a key, as in the saved file, to a value: true for a drop, the transcript for a correction.

const KINDS = ["drops", "corrections"];
const MAX_UNDO_STEPS = 100;

/** What the page has in place of the correction of a dropped utterance; see corrections.py. */
const formatPlaceholder = (text) => `<withheld:${computeCrc32(text)}>`;

const formatFile = (entries) => [...entries].map(([key, value]) => (value === true ? `${key}\n` : `${key} ${value}\n`)).sort().join("");

class ReviewState {
  #undoStack = [];
  #store;
  #reportKey;
  #rows;
  #applied;

  constructor(sets, rows, reportKey) {
    this.#store = new EditStore(reportKey);
    this.#reportKey = reportKey;
    this.#rows = rows;
    this.#applied = {
      drops: sets.flatMap((set) => set.anchors.map(([id]) => [qualifyId(set, id), true])),
      corrections: sets.flatMap((set) => set.corrections.map(([id, text]) => [qualifyId(set, id), text])),
    };
    this.#migrateEdits();
    this.#publishAppliedReview();
    this.#mergeEdits();
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  get isPersistent() {
    return this.#store.isPersistent;
  }

  /** Follow other tabs. `storageKeys` are the changed ones, if they are known. */
  loadEdits(storageKeys) {
    this.#store.loadItems(storageKeys);
    if (!storageKeys || storageKeys.has(this.#reportKey)) this.#migrateEdits();
    this.#mergeEdits();
  }

  /** Store [key, value] `edits` as one step for `undoEdits`, or with `amends` as part of the last. */
  applyEdits(kind, edits, amends = false) {
    if (!(amends && this.canUndo)) this.#undoStack.push(new Map());
    this.#undoStack.splice(0, this.#undoStack.length - MAX_UNDO_STEPS);
    const step = this.#undoStack.at(-1);
    for (const [key, value] of edits) {
      const name = `${kind} ${key}`;
      step.set(name, { kind, key, previous: this[kind].get(key) ?? null, ...step.get(name), value });
      this.#setValue(kind, key, value);
    }
  }

  /** A value that another tab has changed since is left alone. */
  undoEdits() {
    for (const { kind, key, previous, value } of this.#undoStack.pop()?.values() ?? []) {
      if ((this[kind].get(key) ?? null) === value) this.#setValue(kind, key, previous);
    }
  }

  /** The content of drop.txt or corrections.txt, which is recorded as saved. */
  exportFile(kind) {
    this.loadEdits();
    const content = formatFile(this[kind]);
    const checksums = new Set(this.#store.getItem(`saved ${kind}`)?.checksums).add(computeCrc32(content));
    this.#store.setItem(`saved ${kind}`, { entries: [...this[kind]], checksums: [...checksums] });
    return content;
  }

  /** Whether a file of this kind may exist: the run applied one, or this browser saved one. */
  hasFile(kind) {
    return this.#listFileVersions(kind).length > 0;
  }

  /** Apply the hand edits in `file`: its differences from the known version that it is closest to. */
  mergeFile(kind, file) {
    this.loadEdits();
    const listChanges = (base) =>
      [...new Set([...base.keys(), ...file.keys()])].map((key) => [key, file.get(key) ?? null]).filter(([key, value]) => value !== (base.get(key) ?? null));
    const candidates = this.#listFileVersions(kind).map((entries) => listChanges(new Map(entries)));
    this.applyEdits(kind, candidates.reduce((best, changes) => (changes.length < best.length ? changes : best)));
  }

  #listFileVersions(kind) {
    return [this.#store.getItem(`saved ${kind}`)?.entries, (this.#store.getItem("applied") ?? this.#applied)[kind]].filter((entries) => entries?.length > 0);
  }

  #setValue(kind, key, value) {
    this.#store.setItem(`${kind} ${key}`, value);
    if (value === null) this[kind].delete(key);
    else this[kind].set(key, value);
  }

  #mergeEdits() {
    const applied = this.#store.getItem("applied") ?? this.#applied;
    for (const kind of KINDS) {
      const values = new Map([...applied[kind], ...this.#store.listEdits(kind)]);
      this[kind] = new Map(values.entries().filter(([, value]) => value !== null));
    }
    this.hasAppliedCorrections = applied.corrections.length > 0;
  }

  /** Share this report's review with older tabs, and delete the edits that it supersedes. */
  #publishAppliedReview() {
    const previousReview = this.#store.getItem("applied") ?? this.#applied;
    const obsoleteNames = [];
    for (const kind of KINDS) {
      const { entries, checksums = [] } = this.#store.getItem(`saved ${kind}`) ?? {};
      const [previous, saved, edits] = [previousReview[kind], entries, this.#store.listEdits(kind)].map((each) => new Map(each));
      const restoreWithheld = (key, value) =>
        [edits, saved, previous].map((each) => each.get(key)).find((text) => typeof text === "string" && formatPlaceholder(text) === value) ?? value;
      const applied = new Map(this.#applied[kind].map(([key, value]) => [key, restoreWithheld(key, value)]));
      this.#applied = { ...this.#applied, [kind]: [...applied] };
      if (formatFile(applied) === formatFile(previous)) continue;
      // A file that this browser did not save was edited by hand, and overrides what was saved.
      const isHandEdited = !checksums.includes(computeCrc32(formatFile(applied)));
      for (const [key, value] of edits) {
        const [appliedValue, previousValue, savedValue] = [applied, previous, saved].map((each) => each.get(key) ?? null);
        const isOverridden = (entries && value === savedValue) || (appliedValue !== previousValue && appliedValue !== savedValue);
        if (value === appliedValue || (isHandEdited && isOverridden)) obsoleteNames.push(`${kind} ${key}`);
      }
    }
    this.#store.setItem("applied", this.#applied);
    for (const name of obsoleteNames) this.#store.setItem(name, undefined);
    if (!this.isPersistent) this.#store.setItem("applied", this.#applied); // It may fit now.
  }

  /** Version 1 stored all edits in one item, which a tab of that version may still be writing. */
  #migrateEdits() {
    const listEdits = ({ added = [], removed = [], corrections = [] } = {}) => [
      ...added.map((key) => ["drops", key, true]),
      ...removed.map((key) => ["drops", key, null]),
      ...corrections.map(([key, text]) => ["corrections", key, text]),
    ];
    let edits;
    try {
      edits = JSON.parse(localStorage.getItem(this.#reportKey));
    } catch {} // Storage is disabled.
    if (edits?.version !== 1) return;
    const migrated = new Set(listEdits(this.#store.getItem("migrated")).map(String));
    const newEdits = listEdits(edits).filter((edit) => !migrated.has(String(edit)));
    const rowsByKey = new Map(newEdits.length ? this.#rows.map((row) => [row.key, row]) : []);
    for (const [kind, key, value] of newEdits) {
      const row = kind === "drops" && rowsByKey.get(key);
      for (const each of row ? (value ? listDropKeys : listMatchingKeys)(row) : [key]) this.#store.setItem(`${kind} ${each}`, value);
    }
    if (newEdits.length && this.isPersistent) this.#store.setItem("migrated", edits);
  }
}
