// Inflates the payload, which is base64 of one zlib stream, in a worker. The page sends it in parts,
// so that this overlaps with the parsing of the HTML that contains them.

/** Runs in the worker. Receives parts of base64 and then null, and replies with the output chunks. */
async function runInflater() {
  const { readable, writable } = new DecompressionStream("deflate");
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  onmessage = ({ data }) => (data === null ? writer.close() : writer.write(Uint8Array.fromBase64(data)));
  const chunks = [];
  for (let result; !(result = await reader.read()).done; ) chunks.push(result.value);
  postMessage(chunks, [...new Set(chunks.map((chunk) => chunk.buffer))]);
}

const inflater = new Worker(URL.createObjectURL(new Blob([`(${runInflater})()`], { type: "text/javascript" })));

const sendPayloadPart = () => inflater.postMessage(document.currentScript.dataset.base64);

/** The inflated chunks of all the parts that were sent. */
async function finishInflation() {
  inflater.postMessage(null);
  const { data } = await new Promise((resolve) => (inflater.onmessage = resolve));
  inflater.terminate();
  return data;
}
