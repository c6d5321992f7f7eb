(() => {
  "use strict";
  const root = document.currentScript.closest(".anomaly-browser");
  const cases = [...root.querySelectorAll(".case")];
  const categories = JSON.parse(root.dataset.categories);
  const storageKey = "talkbits tags " + root.dataset.corpus;
  const fields = ["recording", "speaker", "position", "word", "start", "end", "ratio", "rank"];
  const keyOf = (item) => JSON.stringify(fields.slice(0, 5).map((field) => item.dataset[field]));
  const factsOf = (item) => Object.fromEntries(fields.map((field) => [field, item.dataset[field]]));

  // Entries of words that an earlier report of this corpus showed are kept, and saved with the rest.
  let entries = {};
  let isKept = true;

  function load() {
    try {
      if (isKept) entries = JSON.parse(localStorage.getItem(storageKey)) || {};
    } catch {
      isKept = false;
    }
  }

  function change(item, edit) {
    load();
    const entry = { tags: [], note: "", ...entries[keyOf(item)], ...factsOf(item) };
    edit(entry);
    entries[keyOf(item)] = entry;
    if (!entry.tags.length && !entry.note) delete entries[keyOf(item)];
    try {
      localStorage.setItem(storageKey, JSON.stringify(entries));
    } catch {
      isKept = false;
    }
    show();
  }

  function tagButton(item, tag) {
    const button = document.createElement("button");
    button.type = "button";
    button.textContent = tag;
    button.onclick = () => change(item, (entry) => {
      entry.tags = entry.tags.includes(tag) ? entry.tags.filter((other) => other !== tag) : [...entry.tags, tag];
    });
    return button;
  }

  function show() {
    const all = Object.values(entries);
    const known = new Set([...categories, ...all.flatMap((entry) => entry.tags)]);
    for (const item of cases) {
      const { tags, note } = entries[keyOf(item)] || { tags: [], note: "" };
      const holder = item.querySelector(".tags");
      const present = new Set([...holder.children].map((button) => button.textContent));
      holder.append(...[...known].filter((tag) => !present.has(tag)).map((tag) => tagButton(item, tag)));
      for (const button of holder.children) button.setAttribute("aria-pressed", tags.includes(button.textContent));
      const badge = item.querySelector(".tagged");
      badge.textContent = tags.join(", ") || "note";
      badge.hidden = !tags.length && !note;
      if (item.querySelector(".note").value !== note) item.querySelector(".note").value = note;
    }
    const here = cases.filter((item) => keyOf(item) in entries).length;
    root.querySelector(".status").textContent =
      `${here} of ${cases.length} tagged` +
      (all.length > here ? `, and ${all.length - here} in other reports` : "") +
      (isKept ? "" : ". This browser will not keep them: save them before you leave.");
  }

  // A spreadsheet would run text that begins like a formula, even inside quotes.
  const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;

  function save() {
    load();
    const shown = new Map(cases.map((item) => [keyOf(item), factsOf(item)]));
    const rows = Object.entries(entries)
      .map(([key, entry]) => ({ ...entry, ...(shown.get(key) || { ratio: "", rank: "" }) }))
      .sort((first, second) => (first.rank || Infinity) - (second.rank || Infinity) || 0)
      .flatMap((entry) => (entry.tags.length ? entry.tags : [""]).map((tag) => [
        cell(entry.recording), cell(entry.speaker), entry.position, cell(entry.word),
        entry.start, entry.end, entry.ratio, entry.rank, cell(tag), cell(entry.note),
      ]));
    const text = [[...fields, "tag", "note"], ...rows].map((row) => row.join(",") + "\r\n").join("");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv;charset=utf-8" }));
    link.download = "anomaly-tags.csv";
    link.click();
  }

  function find(query) {
    for (const item of cases) {
      const { word, speaker, recording } = item.dataset;
      const { tags = [], note = "" } = entries[keyOf(item)] || {};
      const flags = [...item.querySelectorAll(".flag, .fault")].map((flag) => flag.textContent);
      const text = [word, speaker, recording, note, ...tags, ...flags].join("\n");
      item.hidden = !text.toLowerCase().includes(query.trim().toLowerCase());
    }
  }

  function connectPlayer(audio, plot) {
    const [left, right, seconds] = ["left", "right", "seconds"].map((name) => Number(plot.dataset[name]));
    const playhead = plot.querySelector(".playhead");
    function follow() {
      playhead.setAttribute("visibility", audio.ended ? "hidden" : "visible");
      playhead.setAttribute("transform", `translate(${left + (right - left) * Math.min(audio.currentTime / seconds, 1)})`);
      if (!audio.paused) requestAnimationFrame(follow);
    }
    audio.onplay = () => {
      for (const other of root.querySelectorAll("audio")) if (other !== audio) other.pause();
      follow();
    };
    const item = audio.closest(".case");
    const prepare = () => { if (item.open) audio.preload = "auto"; };
    item.addEventListener("toggle", prepare);
    prepare();
    plot.style.cursor = "pointer";
    plot.onclick = (event) => {
      const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
      audio.currentTime = Math.max(0, (seconds * (x - left)) / (right - left));
      audio.play();
    };
  }

  for (const item of cases) {
    item.querySelector(".tagging").hidden = false;
    item.querySelector(".note").oninput = (event) => change(item, (entry) => { entry.note = event.target.value; });
    item.querySelector(".adding").onsubmit = (event) => {
      event.preventDefault();
      const tag = item.querySelector(".new-tag").value.trim();
      if (tag) change(item, (entry) => { entry.tags = [...new Set([...entry.tags, tag])]; });
      event.target.reset();
    };
    if (item.querySelector("audio")) connectPlayer(item.querySelector("audio"), item.querySelector("svg"));
  }
  root.querySelector(".toolbar").hidden = !cases.length;
  root.querySelector(".save").onclick = save;
  root.querySelector(".search").oninput = (event) => find(event.target.value);
  addEventListener("storage", () => { load(); show(); });
  load();
  show();
})();
