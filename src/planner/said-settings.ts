// Startup parameters that a sentence spells out, such as "AS 65001". Each says itself how it is written.
import type { z } from 'zod';
import { UsageError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { wordingOf } from '../kit/vocabulary.ts';
import { isFiller } from './clauses.ts';
import { outsideQuotes } from './mentions.ts';

/** The parameters, and the sentence without them. That is empty when it has nothing more to say. */
export function takeSettings(
  sentence: string,
  schema: z.ZodObject,
  protocolWord: string,
): { params: Fields; rest: string } {
  const params: Fields = {};
  let rest = sentence;
  for (const [name, field] of Object.entries<z.ZodType>(schema.shape)) {
    const wording = wordingOf(field);
    const found = wording && new RegExp(wording.pattern, `${wording.pattern.flags}d`).exec(outsideQuotes(rest));
    if (!wording || !found) continue;
    // A setting is never looked for inside quotes, but its value may be in them.
    for (const [group, span] of found.indices?.entries() ?? []) if (span) found[group] = rest.slice(...span);
    const text = String(found[1]);
    const readings = wording.read ? [wording.read(found)] : [text, Number(text)];
    params[name] = readings.find((value) => field.safeParse(value).success);
    if (params[name] === undefined) {
      const issues = readings.map((value) => field.safeParse(value).error?.issues[0]);
      const telling = issues.find((issue) => issue?.code !== 'invalid_type') ?? issues.at(-1);
      throw new UsageError(`"${found[0].trim()}" cannot be ${name}: ${telling?.message}.`);
    }
    rest = `${rest.slice(0, found.index).trimEnd()} ${rest.slice(found.index + found[0].length).trimStart()}`;
  }
  if (rest === sentence) return { params, rest };
  const words = rest
    .toLowerCase()
    .replace(protocolWord.toLowerCase(), '')
    .split(/[\s,.:;!()]+/);
  return {
    params,
    rest: words.every((word) => !word || isFiller(word)) ? '' : rest.replace(/ ([,:;]|\.(?![\w./]))/g, '$1').trim(),
  };
}
