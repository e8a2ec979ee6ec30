// The element that displays one utterance. Data enters it only as text nodes and properties.

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const formatSeconds = (seconds) => (seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`);
const createText = (tag, className, text) => text && createElement(tag, { className }, text);

function createCard(row, flagDescriptions) {
  const details = row.set.details.get(row.id);
  const reason = row.reason ?? getValue(row, "reason");
  const card = createElement("article", { className: "panel utterance", tabIndex: -1, ariaLabel: row.key });
  const checkbox = createElement("input", { type: "checkbox", value: row.key, ariaLabel: `Drop ${row.key}` });
  const parts = [
    createElement(
      "div",
      { className: "heading" },
      !row.isAbsent && createElement("label", {}, checkbox, "Drop"),
      createText("code", "", row.id),
      createText("span", "tag", row.set.name),
      createText("span", "tag", reason ? `dropped: ${reason}` : row.index === undefined && "listed in --drop-list, but kept: a test set is never filtered"),
      createElement("span", { className: "facts muted" }, listFacts(row, details).map((fact) => createText("span", "", fact))),
    ),
    ...(row.flags ?? []).map((flag) =>
      createElement("p", { className: "why" }, createText("span", "flag", flag), " ", details?.evidence[flag] ?? flagDescriptions.get(flag)),
    ),
    ...(details?.before ? createWaveform(details, card) : []),
    ...(details?.errors ?? []).map((error) => createText("p", "note", error)),
    row.index !== undefined && createSides(row, details, card),
    row.copyOf && createOriginal(row.copyOf, card),
  ];
  card.append(...parts.filter(Boolean));
  return card;
}

/** The utterance whose audio a duplicate has. A listed one has neither text nor audio. */
function createOriginal(row, card) {
  const title = `Same audio as ${row.key}`;
  const [url, range, text] = ["url", "range", "text"].map((column) => row.set && getValue(row, column));
  const [fileStart, fileEnd] = range ?? [];
  const track = row.set?.details.get(row.id)?.before ?? (url && { url, fileStart, fileEnd, offset: 0, seconds: Infinity });
  const transcript = text && createElement("p", { className: "text", dir: "auto" }, text);
  return createElement("div", { className: "original" }, createText("h4", "", title), track && createPlayer(title, track, card), transcript);
}

function listFacts(row, details) {
  const [speaker, formerId, sources, shift] = ["speaker", "formerId", "sources", "shift"].map((column) => getValue(row, column));
  return [
    formerId && formerId !== row.id && `formerly ${formerId}`,
    sources && (sources.length > 1 ? `joined from ${sources.length} utterances` : `cut from ${sources[0]}`),
    shift != null && `moved ${Math.abs(shift).toFixed(2)} s ${shift < 0 ? "earlier" : "later"}`,
    speaker && speaker !== row.id && `speaker ${speaker.slice(0, 24)}`,
    details?.channel != null && `channel ${details.channel}`,
    details?.sampleRate && `${details.sampleRate / 1000} kHz`,
    row.seconds != null && formatSeconds(row.seconds),
    row.rate && `${row.rate.toFixed(1)} letters/s`,
    row.mismatch != null && `mismatch ${row.mismatch.toFixed(2)}`,
  ].filter(Boolean);
}

function createWaveform({ before: { offset, seconds, totalSeconds }, waveform, kept, ticks }, card) {
  const toPercent = (length) => `${(100 * length) / seconds}%`;
  const svg = document.getElementById("waveform").content.firstElementChild.cloneNode(true);
  svg.firstElementChild.setAttribute("d", waveform);
  const spans = (kept ?? [])
    .filter(([start, end]) => end > offset && start < offset + seconds)
    .map(([start, end]) => createElement("i", { className: "span", style: `left:${toPercent(start - offset)};width:${toPercent(end - start)}` }));
  const wave = createElement("div", { className: "wave" }, svg, spans, createElement("i", { className: "cursor", hidden: true }));
  Object.assign(wave.dataset, { offset, seconds });
  wave.addEventListener("click", (event) => {
    const box = wave.getBoundingClientRect();
    startPlayback(card.querySelector("audio"), offset + ((event.clientX - box.left) / box.width) * seconds);
  });
  const labels = ticks
    .filter((time) => time < 0.95 * seconds)
    .map((time) => createElement("span", { style: `left:${toPercent(time)}` }, `${+(offset + time).toFixed(2)}${time ? "" : " s"}`));
  const range = `From ${offset.toFixed(0)} to ${(offset + seconds).toFixed(0)} s of ${formatSeconds(totalSeconds)}.`;
  return [wave, createElement("div", { className: "axis" }, labels), totalSeconds > seconds + 0.01 && createText("p", "muted", range)];
}

/** The source on the left, the run's result on the right. */
function createSides(row, details, card) {
  const { before, after, kept, pronounced } = details ?? {};
  const latest = kept ? after : before;
  const [url, readings] = [getValue(row, "url"), getValue(row, "readings")];
  const [fileStart, fileEnd] = getValue(row, "range") ?? [];
  const linked = url && !(latest?.seconds > latest?.totalSeconds - 0.01) && { url, fileStart, fileEnd, offset: 0, seconds: Infinity };
  const createTitledPlayer = (title, track) => [
    createElement("h4", {}, `${title} `, createText("span", "muted", track.totalSeconds && formatSeconds(track.totalSeconds))),
    createPlayer(title, track, card),
  ];
  const textProperties = { className: "text", dir: "auto", lang: getValue(row, "language") ?? "und" };
  const [original, text] = [getValue(row, "original"), getValue(row, "text")];
  const source = [
    before && createTitledPlayer("Before", { ...before, isLatest: !kept }),
    original !== null && createElement("p", textProperties, original || "(no text)"),
    listTranscripts(row).length > 0
      ? [createElement("button", { className: "correct" }, "Correct"), createElement("div", { className: "editors" })]
      : original && createText("p", "muted", "The transcript that this was cut from has a dropped segment, so it is not in this page. Correct it in corrections.txt."),
  ];
  const result = [
    after && createTitledPlayer("After", { ...after, kept, isLatest: true }),
    linked && (details ? createTitledPlayer("Whole utterance", { ...linked, kept, isLatest: true }) : createPlayer("Audio", { ...linked, isLatest: true }, card)),
    !details && !url && row.seconds != null && createText("p", "muted", "A browser cannot play this audio's source. Embed it with make_report --show."),
    text !== null && createElement("p", textProperties, text ? createWords(row, text) : "(no text)"),
    readings && [createText("h4", "", "Chosen by the audio"), createElement("p", textProperties, readings)],
    pronounced && [createText("h4", "", "As pronounced"), createElement("p", textProperties, pronounced)],
  ];
  return createElement("div", { className: "sides" }, [source, result].map((parts) => createElement("div", {}, parts.flat())));
}

function createWords(row, text) {
  const starts = getValue(row, "wordStarts");
  const [unknown, lowConfidence] = ["unknown", "lowConfidence"].map((column) => new Set(getValue(row, column)));
  if (!starts && !unknown.size) return text;
  const fragment = new DocumentFragment();
  text.split(/\s+/).forEach((word, index) => {
    const span = createElement("span", {}, word);
    span.classList.toggle("unknown", unknown.has(word));
    span.classList.toggle("low-confidence", lowConfidence.has(index));
    if (starts) span.dataset.start = starts[index] / 100;
    fragment.append(index ? " " : "", span);
  });
  return fragment;
}

/** One text area for each transcript of `row`. A segment's source opens with the segment selected. */
function openEditors(card, row, corrections) {
  const container = card.querySelector(".editors");
  if (!container || container.hasChildNodes()) return;
  for (const [key, id, text] of listTranscripts(row)) {
    const editor = createElement("textarea", { name: key, defaultValue: text, dir: "auto", lang: getValue(row, "language") ?? "und" });
    editor.value = corrections.get(key) ?? text;
    const revert = createElement("button", { className: "revert", name: key, hidden: !corrections.has(key) }, "Restore original");
    container.append(createElement("label", { className: "muted" }, `Transcript of ${id}`, editor), revert);
    const segmentText = id === row.id ? "" : (getValue(row, "original") ?? "");
    const start = editor.value.indexOf(segmentText);
    if (start >= 0) editor.setSelectionRange(start, start + segmentText.length);
  }
  card.querySelector(".correct").hidden = true;
}
