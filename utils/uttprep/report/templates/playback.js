// Audio players. A `track` is a window of `seconds` that begins at `offset` in the utterance and at
// `fileStart` in the file at `url`. A trimmed track has the `kept` intervals of its source.

const tracksByPlayer = new WeakMap();
const WORD_LEAD_IN_SECONDS = 0.05;

function createPlayer(label, track, card) {
  const { fileStart = 0, fileEnd = -1 } = track;
  const audio = createElement("audio", { controls: true, ariaLabel: label });
  audio.preload = track.url.startsWith("data:") ? "metadata" : "none";
  audio.src = track.url + (fileStart ? `#t=${fileStart}` : "");
  tracksByPlayer.set(audio, track);
  audio.addEventListener("play", () => {
    pauseAll(audio);
    const isPastEnd = fileEnd > 0 && audio.currentTime >= fileEnd;
    if (isPastEnd || (audio.readyState && audio.currentTime < fileStart - 0.01)) audio.currentTime = fileStart;
    followPlayback(audio, card);
  });
  audio.addEventListener("timeupdate", () => fileEnd > 0 && audio.currentTime >= fileEnd && audio.pause());
  audio.addEventListener("error", () => {
    const message = `Cannot play ${decodeURI(track.url)}. Open this page in the run's directory, or embed the audio with make_report --show.`;
    audio.replaceWith(createElement("p", { className: "note" }, message));
  });
  return audio;
}

function pauseAll(except) {
  for (const audio of document.querySelectorAll("audio")) if (audio !== except) audio.pause();
}

function startPlayback(audio, time) {
  const { fileStart = 0, offset } = tracksByPlayer.get(audio);
  if (time !== undefined) audio.currentTime = fileStart + Math.max(time - offset, 0);
  audio.play().catch(() => {}); // It rejects if another player starts first.
}

/** The players of the audio that the run produced, to which word times refer. */
const listLatestPlayers = (card) => [...card.querySelectorAll("audio")].filter((audio) => tracksByPlayer.get(audio).isLatest);

function playFromWord(card, word) {
  const time = Number(word.dataset.start);
  const audio = listLatestPlayers(card).find((player) => {
    const { offset, seconds } = tracksByPlayer.get(player);
    return offset <= time && time <= offset + seconds;
  });
  if (audio) startPlayback(audio, time - WORD_LEAD_IN_SECONDS);
}

function togglePlayback(card) {
  const players = [...card.querySelectorAll("audio")];
  const audio = listLatestPlayers(card)[0] ?? players[0];
  if (players.some((player) => !player.paused)) pauseAll();
  else if (audio) startPlayback(audio);
}

function toSourceTime(time, keptIntervals) {
  for (const [start, end] of keptIntervals) {
    if (time <= end - start) return start + time;
    time -= end - start;
  }
  return Infinity;
}

/** Move the waveform's cursor, which skips the cuts in trimmed audio, and mark the current word. */
function followPlayback(audio, card) {
  const { fileStart = 0, fileEnd = -1, offset, kept, isLatest } = tracksByPlayer.get(audio);
  if (fileEnd > 0 && audio.currentTime >= fileEnd) audio.pause(); // timeupdate is up to 0.25 s late.
  const time = audio.currentTime - fileStart + offset;
  const wave = card.querySelector(".wave");
  if (wave) {
    const fraction = ((kept ? toSourceTime(time, kept) : time) - wave.dataset.offset) / wave.dataset.seconds;
    const cursor = wave.querySelector(".cursor");
    cursor.hidden = audio.ended || !(fraction >= 0 && fraction <= 1);
    if (!cursor.hidden) cursor.style.left = `${100 * fraction}%`;
  }
  card.querySelector(".current")?.classList.remove("current");
  if (audio.paused) return;
  const words = isLatest ? [...card.querySelectorAll("[data-start]")] : [];
  words.findLast((word) => word.dataset.start <= time)?.classList.add("current");
  requestAnimationFrame(() => followPlayback(audio, card));
}
