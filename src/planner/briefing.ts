import { FieldError, UsageError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { clip } from '../base/text.ts';
import type { Example } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import { parse } from '../kit/parse.ts';
import type { ServerDefinition } from '../kit/server.ts';

const MAX_LINES = 16;
const MAX_LINE_LENGTH = 400;

/** What a model is told of an instance's spec or schema: first the lines whose names the sentence has. */
export async function briefingFor(
  definition: ServerDefinition | ClientDefinition,
  given: Fields | undefined,
  sentence: string,
): Promise<{ lines: string[]; examples: Example[] }> {
  if (!definition.briefing) return { lines: [], examples: [] };
  try {
    const params = parse(definition.params, given ?? {});
    await definition.preparation?.run(params);
    const words = new Set(sentence.toLowerCase().split(/\W+/));
    const isNamed = (line: string): number => Number(words.has(String(line.toLowerCase().split(/\W+/)[1])));
    const lines = definition.briefing(params).sort((a, b) => isNamed(b) - isNamed(a));
    const examples = ('examples' in definition && definition.examples?.(params)) || [];
    return { lines: lines.slice(0, MAX_LINES).map((line) => clip(line, MAX_LINE_LENGTH)), examples };
  } catch (error) {
    // A fault in the operator's file is found before the model is troubled.
    throw error instanceof FieldError ? new UsageError(error.problem) : error;
  }
}
