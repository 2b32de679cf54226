// Requests to the server. Each names the folder that this page was opened on.

const PATIENCE = 120_000; // milliseconds; a thorough search of a large photo is slow
const OTHER_FOLDER = 409;

/** A request that did not succeed. Its status is 0 if no answer came. */
export class Fault extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return this.status === 0 || this.status === OTHER_FOLDER || this.status >= 500;
  }
}

/**
 * @param {string} url
 * @param {object} [body] makes it a POST
 * @returns {Promise<Blob>}
 */
async function request(url, body, patience = PATIENCE) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, content;
  try {
    response = await fetch(url, { ...post, signal: AbortSignal.timeout(patience) });
    content = await response.blob();
  } catch {
    throw new Fault("The server does not answer. Start it again, and this page goes on.", 0);
  }
  if (response.ok) return content;
  const detail = content.type === "application/json" && JSON.parse(await content.text()).detail;
  const unexplained = `The server answered with error ${response.status}; its terminal may say why.`;
  throw new Fault(typeof detail === "string" ? detail : unexplained, response.status);
}

/** @type {Folder} */
export const folder = JSON.parse(await (await request("/api/folder")).text());

/** @param {string} path */
export const urlOf = (path) => `/api/${folder.id}/${path}`;

/**
 * A file from the server.
 * @param {string} path
 * @param {object} [body] makes it a POST
 */
export const download = (path, body) => request(urlOf(path), body);

/**
 * The server's answer, parsed.
 * @param {string} path
 * @param {object} [body] makes it a POST
 * @param {number} [patience] milliseconds
 * @returns {Promise<any>}
 */
export const ask = async (path, body, patience) =>
  JSON.parse(await (await request(urlOf(path), body, patience)).text());

/**
 * Where a photo's picture is. The stamp changes with the file, so the browser may keep what it gets.
 * @param {Item} item
 * @param {"thumbnail" | "screen" | "full"} size
 */
export const picturePath = (item, size) => `photos/${item.key}/${size}.jpg?stamp=${item.stamp}`;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
