// Decoding of the data that page.py embedded. After inflater.js, it has for each set:
//
//   LENGTH   the header's length in bytes, as a big-endian uint32
//   HEADER   a JSON object, whose `columns` maps each name to the byte lengths of its blocks
//   BLOCKS   JSON arrays of a fixed row count: each column's first, then each one's second, ...

const utf8Decoder = new TextDecoder();
const parseJson = (bytes) => JSON.parse(utf8Decoder.decode(bytes));

/** Blocks of JSON, each parsed on first access: most columns are read only for the displayed rows. */
class Column {
  #blocks = [];

  appendBlock(bytes) {
    this.#blocks.push(bytes);
  }

  getValue(index) {
    const rowCount = this.#getBlock(0).length;
    return this.#getBlock(Math.floor(index / rowCount))[index % rowCount];
  }

  listValues() {
    return [].concat(...this.#blocks.map((_, blockIndex) => this.#getBlock(blockIndex)));
  }

  #getBlock(blockIndex) {
    const block = this.#blocks[blockIndex];
    return Array.isArray(block) ? block : (this.#blocks[blockIndex] = parseJson(block));
  }
}

/** Sequential reads from `chunks`, without concatenating them, which would copy tens of megabytes. */
class ByteReader {
  #chunks;

  constructor(chunks) {
    this.#chunks = chunks.toReversed();
  }

  get isAtEnd() {
    return this.#chunks.length === 0;
  }

  readBytes(length) {
    if (this.#chunks.at(-1).length >= length) return this.#readFromChunk(length);
    const bytes = new Uint8Array(length);
    for (let offset = 0; offset < length; ) {
      const part = this.#readFromChunk(length - offset);
      bytes.set(part, offset);
      offset += part.length;
    }
    return bytes;
  }

  #readFromChunk(maxLength) {
    const chunk = this.#chunks.pop();
    if (chunk.length > maxLength) this.#chunks.push(chunk.subarray(maxLength));
    return chunk.subarray(0, maxLength);
  }
}

/** The header of each set, with a `Column` for each name in `columns`. */
async function decodePayload() {
  const reader = new ByteReader(await finishInflation());
  const sets = [];
  while (!reader.isAtEnd) {
    const set = parseJson(reader.readBytes(new DataView(reader.readBytes(4).slice().buffer).getUint32(0)));
    const blockLengths = Object.entries(set.columns);
    set.columns = Object.fromEntries(blockLengths.map(([name]) => [name, new Column()]));
    for (let blockIndex = 0; blockIndex < blockLengths[0]?.[1].length; blockIndex++) {
      for (const [name, lengths] of blockLengths) set.columns[name].appendBlock(reader.readBytes(lengths[blockIndex]));
    }
    sets.push(set);
  }
  return sets;
}
