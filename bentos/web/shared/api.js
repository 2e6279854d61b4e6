// Calls to the gateway. Each sends the key, and throws a Refusal for any failure.

import { address } from "./address.js";
import { credentials, replaceKey } from "./key.js";

export class Refusal extends Error {
  /** `problem` is the server's JSON; `message` is its cause. */
  constructor(problem) {
    super(problem.cause);
    this.problem = problem;
    this.code = problem.code;
    this.status = problem.status;
    this.remedy = problem.remedy;
  }
}

export const wasAborted = (error) => error.name === "AbortError";

const unreachable = () =>
  new Refusal({
    code: "no_connection",
    cause: "The connection to the server failed.",
    remedy: "Check that it is running, then try again.",
  });

async function refusalOf(response) {
  const { status } = response;
  const body = await response.json().catch(() => null);
  if (body?.cause) return new Refusal({ ...body, status });
  const cause = body?.error?.message ?? `The server answered with status ${status}.`;
  return new Refusal({ code: body?.error?.code ?? "request_failed", status, cause, remedy: "" });
}

const given = (fields) =>
  Object.entries(fields).filter(([, value]) => value != null && value !== "");

function formData(fields) {
  const form = new FormData();
  for (const [name, value] of given(fields)) form.append(name, value);
  return form;
}

async function withKey(send) {
  for (;;) {
    const headers = await credentials();
    const response = await connected(send(headers));
    if (response.ok) return response;
    if (response.status !== 401) throw await refusalOf(response);
    await replaceKey(headers);
  }
}

const connected = (reading) =>
  reading.catch((error) => Promise.reject(wasAborted(error) ? error : unreachable()));

/** Options: `query`, `json`, `form`, and fetch's own. With a body, the method defaults to POST. */
export function request(path, { query = {}, json, form, headers, ...options } = {}) {
  const url = address(path);
  for (const [name, value] of given(query)) url.searchParams.append(name, value);
  const body = form ? formData(form) : json === undefined ? options.body : JSON.stringify(json);
  const type = json === undefined ? {} : { "Content-Type": "application/json" };
  const method = options.method ?? (body === undefined ? "GET" : "POST");
  return withKey((key) =>
    fetch(url, { ...options, method, body, headers: { ...type, ...headers, ...key } }),
  );
}

/** The answer's JSON, or null where it has no body. */
export async function api(path, options) {
  const text = await connected((await request(path, options)).text());
  return text ? JSON.parse(text) : null;
}

/** An address for `<img>` or `<video>`, which cannot send a key. Revoke it when done. */
export async function blobUrl(path, options) {
  return URL.createObjectURL(await connected((await request(path, options)).blob()));
}

/** Server-sent events, each `{event, data}` with its JSON parsed. */
export async function* events(path, options) {
  const { body } = await request(path, options);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let read; !(read = await connected(reader.read())).done;) {
    const blocks = (pending + read.value).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      const field = (name) =>
        block
          .split("\n")
          .find((line) => line.startsWith(`${name}: `))
          ?.slice(name.length + 2);
      if (field("data")) yield { event: field("event"), data: JSON.parse(field("data")) };
    }
  }
}

/** Posts a form and reports the share sent so far, which fetch cannot. */
export async function upload(path, fields, { onProgress, signal }) {
  const send = (headers) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const call = new XMLHttpRequest();
      call.open("POST", address(path));
      for (const [name, value] of Object.entries(headers)) call.setRequestHeader(name, value);
      call.upload.onprogress = ({ loaded, total }) => total && onProgress(loaded / total);
      call.onload = () => resolve(new Response(call.responseText, { status: call.status }));
      call.onerror = () => reject(unreachable());
      call.onabort = () => reject(signal.reason ?? unreachable());
      signal.addEventListener("abort", () => call.abort());
      call.send(formData(fields));
    });
  return (await withKey(send)).json();
}

let known;

/** `{owner, role}` of the key in use. */
export function caller() {
  known ??= api("/v1/caller").catch((error) => {
    known = undefined;
    throw error;
  });
  return known;
}
