import { UsageError } from '../base/errors.ts';
import { valueAt } from '../base/json.ts';
import type { Model } from '../model/model.ts';
import { objectShape } from '../model/shape.ts';
import { type Entry, PROTOCOLS, protocolNames } from '../protocols/registry.ts';
import { draft, type PlannerOptions } from './drafting.ts';

const OTHER = 'other';
/** A local protocol needs a path or our stdin, and a link's needs an interface, so they are used only when they are named. */
const NETWORKED = PROTOCOLS.filter(
  ({ local, onlyByName, onInterface }) => !local && !onlyByName && onInterface !== 'only',
);

export function noProtocol(): UsageError {
  return new UsageError(`The sentence names no protocol that netget has. Name one of: ${protocolNames().join(', ')}.`);
}

/** For a sentence that names no protocol. */
export async function chooseProtocol(model: Model, sentence: string, options: PlannerOptions): Promise<Entry> {
  const lesson = {
    shape: objectShape({ protocol: { kind: 'enum', values: [...NETWORKED.map(({ name }) => name), OTHER] } }),
    system: [
      'Say which network protocol the request needs, as JSON.',
      ...NETWORKED.map(
        ({ name, summary, generic }) =>
          `${name}: ${summary}${generic ? '. Only if the request describes that format' : ''}`,
      ),
      `${OTHER}: any protocol that is not listed, or no network service at all`,
    ],
    examples: [
      { sentence: 'Be a Foobar database server', plan: { protocol: OTHER } },
      { sentence: 'Show a page of text at /alpha', plan: { protocol: 'http' } },
    ],
  };
  const name = await draft(model, lesson, sentence, (reply) => valueAt(reply, ['protocol']), options);
  const entry = NETWORKED.find((known) => known.name === name);
  if (!entry) throw noProtocol();
  return entry;
}
