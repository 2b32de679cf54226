// The server's page: it sends a photo and draws the answer, and lists the routes.

const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id)); // or a plainer one
const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

const FAINTEST = 0.02; // no fainter candidate is drawn, as even an empty scene has a likeliest place

let photo = null; // the file that was chosen last
let request = null; // aborts the one request whose answer is still wanted

function shape(tag, attributes, text = "") {
  const made = Object.assign(document.createElementNS("http://www.w3.org/2000/svg", tag), { textContent: text });
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function tell(className, textContent) {
  Object.assign(element("status"), { className, textContent });
}

async function send() {
  if (!photo || !document.querySelector("form").reportValidity()) return;
  request?.abort();
  request = new AbortController();
  const [{ signal }, { name }] = [request, photo];
  element("result").hidden = true;
  element("answer").textContent = "";
  element("send").disabled = false;
  tell("busy", `Searching ${name}…`);
  try {
    const answer = await predict(photo, signal);
    if (!signal.aborted) show(name, answer);
  } catch (error) {
    if (!signal.aborted) tell("error", `${name}: ${error.message}`);
  }
}

/** The server's answer. Any fault is thrown with a message for the user. */
async function predict(body, signal) {
  const options = ["effort", "threshold"].map((id) => [id, element(id).value]).filter(([, value]) => value);
  const query = new URLSearchParams([["preview", "true"], ...options]);
  const token = String.fromCharCode(...new TextEncoder().encode(element("token").value)); // a header holds bytes
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/octet-stream" };
  const response = await fetch(`/predict?${query}`, { method: "POST", headers, body, signal }).catch(() => {
    throw new Error("the server cannot be reached, or the file has changed; check both, and send it again");
  });
  if (response.status === 401) {
    element("token").focus();
    throw new Error(token ? "the token is wrong" : "this server needs its token; enter it, and send the photo again");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (typeof answer?.detail === "string") throw new Error(answer.detail);
  throw new Error(`the server's answer (status ${response.status}) cannot be read; send the photo again`);
}

function show(name, { preview, ...answer }) {
  const { width, height, objects, candidates } = answer;
  const fontSize = Math.max(width, height) / 40;
  element("picture").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const image = shape("image", { href: preview.photo, width, height, preserveAspectRatio: "none" });
  element("picture").replaceChildren(image);
  element("parts").replaceChildren();
  [...objects, ...candidates].forEach((part, place) => {
    if (place >= objects.length && part.score < FAINTEST) return;
    const role = place < objects.length ? "object" : "candidate";
    const [d, [left, top]] = [preview.outlines[place], part.box];
    const corner = { x: left, y: Math.max(top, fontSize), "font-size": fontSize };
    const label = shape("text", corner, `${place + 1} ${part.kind ?? ""}`);
    element("picture").append(shape("path", { d }), shape("path", { d, class: role }), label);
    const row = Object.assign(make("tr", ""), { className: role });
    const cells = [`${place + 1}: ${role}`, part.kind ?? "", part.score, part.box.join(", "), `${part.area} px`];
    row.append(...cells.map((text) => make("td", text)));
    element("parts").append(row);
  });
  element("answer").textContent = JSON.stringify(answer, null, 2);
  element("result").hidden = false;
  tell("", `${name}: ${objects.length || "no"} ${objects.length > 1 ? "objects" : "object"}, score ${answer.score}`);
}

function choose(file) {
  if (!file) return;
  photo = file;
  send();
}

async function listRoutes() {
  const { paths } = await (await fetch("/openapi.json")).json();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { description, parameters = [], responses }] of Object.entries(methods)) {
      const options = parameters.map(({ name, description = "" }) => `?${name}=…  ${description}`);
      const answers = Object.entries(responses).map(([status, answer]) => `${status}  ${answer.description}`);
      const title = make("h3", `${method.toUpperCase()} ${path}`);
      element("routes").append(title, make("p", description), make("pre", [...options, ...answers].join("\n")));
    }
  }
}

element("photo").addEventListener("change", () => choose(element("photo").files[0]));
element("effort").addEventListener("change", send);
document.querySelector("form").addEventListener("submit", (submit) => {
  submit.preventDefault();
  send();
});
addEventListener("dragover", (drag) => drag.preventDefault());
addEventListener("drop", (drop) => {
  drop.preventDefault();
  if (drop.dataTransfer.files.length === 1) element("photo").files = drop.dataTransfer.files;
  choose(drop.dataTransfer.files[0]);
});
element("example").textContent = `curl --data-binary @photo.jpg ${location.origin}/predict`;
listRoutes().catch(() => element("routes").append(make("p", "The server cannot be reached.")));
