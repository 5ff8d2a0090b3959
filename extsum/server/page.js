// The server renders the result with the same template as `--format html`, and escapes all text.
const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
const prompt = byId("text").placeholder;
let file = null;
let running = null;

function body() {
  const options = {};
  if (byId("length").valueAsNumber) options.sentences = byId("length").valueAsNumber;
  if (byId("query").value.trim()) options.query = byId("query").value.trim();
  if (!file) return JSON.stringify({ text: byId("text").value, ...options });
  const fields = new FormData();
  fields.append("file", file);
  for (const [name, value] of Object.entries(options)) fields.append(name, value);
  return fields;
}

async function fetchResult(signal) {
  if (!file && !byId("text").value.trim()) return "";
  const limit = Number(form.dataset.limit);
  if (file?.size > limit) throw new Error(`A file may have ${limit / 1e6} MB at most.`);
  const headers = { Accept: "text/html" };
  if (byId("token")) headers.Authorization = `Bearer ${byId("token").value.trim()}`;
  const response = await fetch("summarize", { method: "POST", headers, body: body(), signal });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.text();
}

async function summarize() {
  running?.abort(); // so that a slow answer never replaces a later one
  const { signal } = (running = new AbortController());
  byId("result").ariaBusy = true;
  let html = "";
  let message = "";
  try {
    html = await fetchResult(signal);
  } catch (error) {
    message = error.message;
  }
  if (signal.aborted) return;
  byId("error").textContent = message;
  byId("result").innerHTML = html;
  byId("result").classList.toggle("pasted", !file);
  byId("result").ariaBusy = false;
}

function choose(chosen) {
  file = chosen;
  byId("text").placeholder = file ? `${file.name} is loaded. Type here to use text instead.` : prompt;
  if (!file) return;
  byId("text").value = byId("file").value = "";
  summarize();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  summarize();
});
byId("text").addEventListener("input", (event) => {
  choose(null);
  if (event.inputType === "insertFromPaste") summarize();
});
byId("length").addEventListener("input", () => {
  const count = byId("length").valueAsNumber;
  const label = count ? `${count} sentence${count > 1 ? "s" : ""}` : "automatic";
  document.querySelector("output").textContent = label;
});
byId("length").addEventListener("change", summarize);
byId("file").addEventListener("change", () => choose(byId("file").files[0] ?? file));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") choose(event.dataTransfer.files[0]);
  });
}
