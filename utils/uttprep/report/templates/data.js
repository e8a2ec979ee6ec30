// The utterances that page.py embedded, and the search over them.

const SEARCHED_COLUMNS = ["text", "original", "formerId", "speaker"];

/** The id as drop.txt and corrections.txt have it. Two sets may contain the same id. */
const qualifyId = (set, id) => (set.name ? `${set.name}/${id}` : id);

/** One object per utterance. Its other values stay in the columns until it is displayed. */
function createRows(sets) {
  const rows = [];
  for (const set of sets) {
    set.details = new Map(set.details);
    set.transcripts = new Map(set.transcripts);
    set.uncorrected = new Map(set.uncorrected);
    set.anchorsById = Map.groupBy(set.anchors.flatMap(([anchor, ids]) => ids.map((id) => ({ id, anchor }))), ({ id }) => id);
    const [ids = [], rank, seconds, rate, mismatch, flags] = ["id", "rank", "seconds", "rate", "mismatch", "flags"].map((name) => set.columns[name]?.listValues());
    const addRow = (id, index, reason, isAbsent) =>
      rows.push({
        set, id, index, reason, isAbsent,
        key: qualifyId(set, id),
        position: rows.length,
        rank: rank?.[index], seconds: seconds?.[index], rate: rate?.[index], mismatch: mismatch?.[index], flags: flags?.[index],
      });
    ids.forEach((id, index) => addRow(id, index, null, false));
    for (const id of set.listedIds) addRow(id, undefined, set.isUnfiltered ? null : "listed in --drop-list", false);
    for (const [id, reason] of set.dropped) addRow(id, undefined, reason, true);
    set.searchedColumns = SEARCHED_COLUMNS.map((name) => set.columns[name]?.listValues()).filter(Boolean);
  }
  const rowsByKey = sets.some((set) => set.columns.copyOf) && new Map(rows.map((row) => [row.key, row]));
  for (const row of rowsByKey ? rows : []) {
    const [name, id] = getValue(row, "copyOf") ?? [];
    if (id) row.copyOf = rowsByKey.get(qualifyId({ name }, id)) ?? { key: qualifyId({ name }, id) };
  }
  return rows;
}

const getValue = (row, column) => (row.index === undefined ? null : (row.set.columns[column]?.getValue(row.index) ?? null));

/** The lines of drop.txt for `row`. A joined segment has its sources, whose ids outlast its own. */
function listDropKeys(row) {
  const ids = row.set.anchorsById.get(row.id)?.map(({ anchor }) => anchor) ?? getValue(row, "sources");
  return ids?.length > 1 ? ids.map((id) => qualifyId(row.set, id)) : [row.key];
}

/** The lines of drop.txt that would drop `row`, alone or with other segments. */
function listMatchingKeys(row) {
  const anchors = row.set.anchorsById.get(row.id)?.map(({ anchor }) => anchor) ?? [];
  return [row.key, ...[...anchors, ...(getValue(row, "sources") ?? [])].map((id) => qualifyId(row.set, id))];
}

/** `order` is "PROPERTY SIGN". Rows without the property come last in either direction. */
function sortRows(rows, order) {
  const [property, sign] = order.split(" ");
  const direction = Number(sign);
  const [keys, positions] = [new Float64Array(rows.length), new Uint32Array(rows.length)];
  for (let position = 0; position < rows.length; position++) {
    const value = rows[position][property];
    keys[position] = value == null ? Number.MAX_VALUE : direction * value;
    positions[position] = position;
  }
  return Array.from(positions.sort((a, b) => keys[a] - keys[b]), (position) => rows[position]);
}

/** Those of `sortedRows` with every word and "quoted phrase" of `query`; an exact id comes first. */
function searchRows(rows, sortedRows, query, correctionsByRow) {
  const terms = [...query.normalize().matchAll(/"([^"]+)"|\S+/g)].map((match) => match[1] ?? match[0]);
  if (!terms.length) return sortedRows;
  const escapeTerm = (term) => term.split(/['’]/).map(RegExp.escape).join("['’]");
  const patterns = terms.map((term) => new RegExp(escapeTerm(term), "i"));
  const id = query.trim();
  // Scanning in storage order has fewer cache misses than scanning in sorted order.
  const scores = new Uint8Array(rows.length);
  for (const row of rows) {
    const { set, index, key, id: rowId, position } = row;
    const correction = correctionsByRow.get(row) ?? "";
    const isFound = (pattern) => set.searchedColumns.some((column) => pattern.test(column[index] ?? "")) || pattern.test(key) || pattern.test(correction);
    scores[position] = rowId === id || key === id ? 2 : patterns.every(isFound);
  }
  const found = sortedRows.filter((row) => scores[row.position]);
  return scores.includes(2) ? found.sort((a, b) => scores[b.position] - scores[a.position]) : found;
}

/** For each utterance that `row` was made from, [key, id, transcript without any correction]. */
function listTranscripts(row) {
  const sources = getValue(row, "sources");
  const ownText = getValue(row, "transcript") ?? getValue(row, "original");
  return (sources ?? [row.id])
    .map((id) => [qualifyId(row.set, id), id, row.set.uncorrected.get(id) ?? row.set.transcripts.get(id) ?? (sources ? null : ownText)])
    .filter(([, , text]) => text !== null);
}
