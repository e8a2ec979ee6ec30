// Saving drop.txt and corrections.txt. A page cannot read the file that a download will replace,
// so it asks for that file whenever the user may have edited it.

const FILE_NAMES = { drops: "drop.txt", corrections: "corrections.txt" };

/** The kinds saved since the page last lost the focus, whose files no editor can have changed. */
const unchangedKinds = new Set();
addEventListener("blur", () => unchangedKinds.clear());

async function saveFile(kind) {
  if (state.hasFile(kind) && !unchangedKinds.has(kind) && !(await confirmSave(kind))) return;
  const url = URL.createObjectURL(new Blob([state.exportFile(kind)], { type: "text/plain;charset=utf-8" }));
  createElement("a", { href: url, download: FILE_NAMES[kind] }).click();
  unchangedKinds.add(kind);
}

/** Offers to merge the user's file. Resolves to false if the user cancels. */
function confirmSave(kind) {
  const dialog = document.getElementById("merge");
  const [input, note] = [dialog.querySelector("input"), dialog.querySelector(".note")];
  dialog.querySelector("code").textContent = FILE_NAMES[kind];
  dialog.querySelector("button").onclick = () => input.click();
  input.onchange = async () => {
    try {
      state.mergeFile(kind, parseFile(kind, await input.files[0].arrayBuffer()));
      renderSelection();
      dialog.close("save");
    } catch (error) {
      const textContent = `Not saved: ${error.message}. Run the recipe with this file, reload the page, and save then.`;
      Object.assign(note, { textContent, hidden: false });
    }
    input.value = "";
  };
  [note.hidden, dialog.returnValue] = [true, ""];
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "save")));
}

/** Only the format that the page saves. The recipe reads the others, such as CSV and former ids. */
function parseFile(kind, bytes) {
  const keys = new Set([...rows.flatMap(listMatchingKeys), ...state[kind].keys()]);
  const entries = new Map();
  for (const [index, line] of new TextDecoder("utf-8", { fatal: true }).decode(bytes).split(/\r\n?|\n/).entries()) {
    const words = line.trim().split(/ +/);
    const keyLength = [1, 2, 3, 4].find((length) => keys.has(words.slice(0, length).join(" "))); // A set's name may have spaces.
    const text = words.slice(keyLength).join(" ");
    const isValid = kind === "drops" ? /^(#|$)/.test(text) : text && !text.includes("\t");
    if (keyLength && isValid) entries.set(words.slice(0, keyLength).join(" "), kind === "drops" || text);
    else if (!/^(#|$)/.test(words[0])) throw new Error(`line ${index + 1} is not an id of this page${kind === "drops" ? "" : ", a space and a transcript"}`);
  }
  return entries;
}
