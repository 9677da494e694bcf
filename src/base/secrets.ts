import type { Environment } from "./environment.ts";

const SECRET_NAME = /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|PAT)(_|$)/i;
/** Shorter values, and paths to files that hold a secret, also turn up in innocent text. */
const SECRET_VALUE = /^[^/].{7,}/s;
const WELL_KNOWN =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)|\b(sk-(ant-|proj-|or-)[\w-]{16,}|sk-[A-Za-z0-9]{32,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{10,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36})/g;
const URL_PASSWORD = /(:\/\/[^\s/:@]{1,100}:)[^\s/@]{1,200}@/g;

/** Text that may be stored or passed on: without the environment's secrets, or anything shaped like a well-known key. */
export function maskSecrets(text: string, env: Environment): string {
  let masked = text;
  for (const [name, value] of Object.entries(env)) {
    if (SECRET_NAME.test(name) && SECRET_VALUE.test(value)) masked = masked.replaceAll(value, () => `[${name}]`);
  }
  return masked.replace(WELL_KNOWN, "[secret]").replace(URL_PASSWORD, "$1[secret]@");
}

/** A copy of plain data, with the text under these field names masked at any depth. */
export function maskFields<Value>(value: Value, names: string[], env: Environment): Value {
  const mask = (name: string, field: unknown): unknown =>
    typeof field === "string" && names.includes(name) ? maskSecrets(field, env) : field;
  return JSON.parse(JSON.stringify(value, mask));
}
