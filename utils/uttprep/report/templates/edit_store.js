// The reviewer's edits in localStorage. Each has its own item, so no tab rewrites another's.
//
//   PREFIX KIND KEY      the value of one drop or correction; null takes it back
//   PREFIX applied       the review that the most recently loaded report had applied
//   PREFIX saved KIND    the last saved file's entries, and the checksum of each saved file
//   PREFIX migrated      the edits in the format of version 1 that have been copied to items

const STORAGE_VERSION = 2;

function computeCrc32(text) {
  let crc = -1;
  for (const byte of new TextEncoder().encode(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}

/** JSON values by name. They stay in memory if storage is disabled or full. */
class EditStore {
  #items = new Map();
  #unstoredNames = new Set();
  #prefix;

  constructor(reportKey) {
    this.#prefix = `uttprep${STORAGE_VERSION} ${computeCrc32(reportKey)} `; // Short, as storage is limited to 5 MB.
    this.loadItems();
  }

  get isPersistent() {
    return this.#unstoredNames.size === 0;
  }

  /** Read the items that other tabs changed: those with `storageKeys`, or else all. */
  loadItems(storageKeys) {
    try {
      storageKeys ??= [...Object.keys(localStorage), ...this.#items.keys().map((name) => this.#prefix + name)];
      for (const storageKey of storageKeys) {
        const name = storageKey.slice(this.#prefix.length);
        if (!storageKey.startsWith(this.#prefix) || this.#unstoredNames.has(name)) continue;
        const json = localStorage.getItem(storageKey);
        if (json === null) this.#items.delete(name);
        else this.#items.set(name, JSON.parse(json));
      }
    } catch {} // Storage is disabled, which the first `setItem` reports.
  }

  getItem(name) {
    return this.#items.get(name);
  }

  /** [key, value] for each item named `KIND KEY`. */
  listEdits(kind) {
    return [...this.#items].filter(([name]) => name.startsWith(`${kind} `)).map(([name, value]) => [name.slice(kind.length + 1), value]);
  }

  /** An undefined `value` deletes the item. */
  setItem(name, value) {
    if (value === undefined) this.#items.delete(name);
    else this.#items.set(name, value);
    try {
      if (value === undefined) localStorage.removeItem(this.#prefix + name);
      else localStorage.setItem(this.#prefix + name, JSON.stringify(value));
      this.#unstoredNames.delete(name);
    } catch {
      this.#unstoredNames.add(name);
    }
  }
}
