// `data` that is a JSON or YAML map from names, such as those of topics or keys, to what each holds.
import { FieldError, messageOf, RunError, under } from '../../base/errors.ts';
import { isFields, nestsDeeperThan } from '../../base/json.ts';
import { lineAt, type Source, sourceFault } from '../../base/source.ts';
import { type Bytes, fromText } from '../keys/reply.ts';
import type { RecordFormat } from '../store.ts';
import type { Seed } from './seed.ts';

const MAX_DEPTH = 64;

/** Text is itself, and any other value is its JSON. */
export function payloadOf(value: unknown): Bytes {
  return fromText(typeof value === 'string' ? value : JSON.stringify(value));
}

/** `read` throws a FieldError for an entry that it cannot take. */
export function namedValues<R>(noun: string, read: (name: string, value: unknown) => R): RecordFormat {
  function ofValue(value: unknown): R[] {
    if (!isFields(value)) throw new FieldError([], 'must be a map from names to what they hold');
    if (nestsDeeperThan(value, MAX_DEPTH)) throw new FieldError([], `must be nested under ${MAX_DEPTH} deep`);
    return Object.entries(value).map(([name, held]) => under([name], () => read(name, held)));
  }

  async function ofText(source: Source): Promise<R[]> {
    const { parseJson, parseYaml, SyntaxFault } = await import('../../base/syntax.ts');
    const parsed = await (/\.json$/i.test(source.name) ? parseJson : parseYaml)(source.text).catch((error: unknown) => {
      if (error instanceof SyntaxFault) throw sourceFault(source, lineAt(source, error.offset), error.message);
      throw new RunError(`${source.name}: ${error instanceof RangeError ? 'it nests too deeply' : messageOf(error)}.`);
    });
    try {
      return ofValue(parsed.value);
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      throw sourceFault(source, lineAt(source, parsed.offsetOf(error.path)), error.message);
    }
  }

  return { noun, endings: ['.json', '.yaml', '.yml'], ofText, ofValue };
}

/** What a RecordFormat has read. */
export function recordsIn<R>(seed: Seed): R[] {
  return seed.flatMap((item) => (item.kind === 'records' ? (item.records as R[]) : []));
}
