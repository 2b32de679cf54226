const element = (id) => document.getElementById(id);
const add = (tag, textContent) => element("routes").append(Object.assign(document.createElement(tag), { textContent }));
const { paths } = await (await fetch("/openapi.json")).json();

for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, parameters = [], responses }] of Object.entries(methods)) {
    add("h2", `${method.toUpperCase()} ${path}${parameters.map(({ name }) => `[?${name}=…]`).join("")}`);
    add("p", description);
    add("pre", Object.entries(responses).map(([status, answer]) => `${status}  ${answer.description}`).join("\n"));
  }
}

element("photo").onchange = async ({ target }) => {
  const headers = { Authorization: `Bearer ${element("token").value}` };
  const response = await fetch("/predict", { method: "POST", headers, body: target.files[0] });
  element("answer").textContent = JSON.stringify(await response.json(), null, 2);
};
