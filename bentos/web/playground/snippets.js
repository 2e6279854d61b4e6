// A call as code to copy. Secrets are read from the environment, never written out.

const given = (fields) =>
  Object.entries(fields).filter(([, value]) => value != null && value !== "");

/** JSON's escapes all mean the same in Python. */
const pythonLiteral = (value) => JSON.stringify(value);

export function python({ server, verb, name, fields }) {
  const argument = ([field, value]) =>
    `${field}=${field === "password" ? 'os.environ["FILE_PASSWORD"]' : pythonLiteral(value)}`;
  const result = verb === "ask" ? "answer" : "prepared";
  const shown =
    verb === "ask" ? "answer.answer, answer.citations" : "prepared.tokens, prepared.degradations";
  return [
    ...(fields.password ? ["import os", ""] : []),
    "import shokado",
    "",
    `client = shokado.Client(${pythonLiteral(server)})`,
    `${result} = client.${verb}(`,
    ...[pythonLiteral(name), ...given(fields).map(argument)].map((line) => `    ${line},`),
    ")",
    `print(${shown})`,
  ].join("\n");
}

const shellWord = (text) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** curl reads `;` and `,` in a path as its own syntax unless quoted, and `-` as standard input. */
function curlPath(name) {
  if (name === "-") return "./-";
  return /^[\w.-]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

export function curl({ server, verb, name, fields, needsKey }) {
  // With -F, a question that starts with @ or < would send a file.
  const field = ([key, value]) =>
    `--form-string ${key === "password" ? '"password=$FILE_PASSWORD"' : shellWord(`${key}=${value}`)}`;
  return [
    `curl ${shellWord(`${server}/v1/${verb}`)}`,
    ...(needsKey ? ['-H "Authorization: Bearer $SHOKADO_API_KEY"'] : []),
    `-F ${shellWord(`file=@${curlPath(name)}`)}`,
    ...given(fields).map(field),
  ].join(" \\\n  ");
}
