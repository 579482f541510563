import { isFields, leavesOf, mapStrings } from './json.ts';

const SECRET_NAME =
  /passw|passphrase|secret|(?:private|preshared)_key$|token(?!_url$)|api[-_]?key|authorization|cookie|community$|^users$/i;
/** These describe data, so a `password` in them is a field's name, and what is under it is no secret. */
const DESCRIPTION_NAME = /(?:^|_)(?:spec|schema|tools|prompts)$/;
// Hiding every "a" or "12" would destroy the log and reveal the secret by its gaps.
const MIN_LENGTH = 4;
/** SNMP's customary communities are everyday words, which everyone knows. */
const CUSTOMARY = ['public', 'private'];
export const HIDDEN = '[redacted]';

export function isSecretName(name: string | number): boolean {
  return SECRET_NAME.test(String(name));
}

/** The one place that keeps the operator's secrets out of logs, journals and prompts. */
export class Secrets {
  #values: string[] = [];

  add(secret: string | undefined): void {
    if (!secret || secret.length < MIN_LENGTH) return;
    const forms = [secret, JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString('hex')];
    this.#values = [...new Set([...this.#values, ...forms])].sort((a, b) => b.length - a.length);
  }

  /** Adds every value in `parameters` that sits under a name such as `password`. */
  addFrom(parameters: unknown): void {
    if (!isFields(parameters) && !Array.isArray(parameters)) return;
    for (const [name, value] of Object.entries(parameters)) {
      if (name.endsWith('community') && CUSTOMARY.includes(value as string)) continue;
      // A user may have settings beside its passwords, such as the name of a cipher.
      if (name === 'users' && isFields(value))
        for (const login of Object.values(value)) this.addFrom(isFields(login) ? login : { password: login });
      else if (isSecretName(name)) for (const leaf of leavesOf(value)) this.add(leaf);
      else if (!DESCRIPTION_NAME.test(name)) this.addFrom(value);
    }
  }

  redact(text: string): string {
    return this.#values.reduce((result, secret) => result.replaceAll(secret, HIDDEN), text);
  }

  redactAll<T>(value: T): T {
    return this.#values.length === 0 ? value : (mapStrings(value, (text) => this.redact(text)) as T);
  }
}
