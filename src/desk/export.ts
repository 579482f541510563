// What runs, as a document that starts it again.
import { existsSync } from 'node:fs';
import type { Question } from '../answer/question.ts';
import type { WrittenHandler } from '../answer/written-rules.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Client } from '../engine/client.ts';
import { loadDocument } from '../engine/document.ts';
import type { Engine } from '../engine/engine.ts';
import { parseOperatorAction } from '../engine/operator-actions.ts';
import type { Server } from '../engine/server.ts';
import { isHidden } from '../kit/vocabulary.ts';

const MAX_MATCHED_LENGTH = 4000;
const MAX_RULES = 256;

/** The action that opens `instance` as it is now, with its memory and its own tasks. A store's writes are not in it. */
export function openingOf(instance: Server | Client, { scheduler }: Engine): Fields {
  const { action } = instance.setup;
  const tasks = scheduler.fieldsOf(instance.id);
  return withoutEmpty({
    ...action,
    initial_memory: instance.memory.text || undefined,
    scheduled_tasks: tasks.length > 0 ? tasks : undefined,
    startup_params: Object.keys(action.startup_params ?? {}).length > 0 ? action.startup_params : undefined,
  });
}

/** A save may replace a document, and no other file. */
export async function canSaveTo(path: string): Promise<boolean> {
  const isDocument = async (): Promise<boolean> =>
    (await loadDocument(path)).actions.map(parseOperatorAction).length > 0;
  return !existsSync(path) || isDocument().catch(() => false);
}

/** The event's own plain fields, less where it came from. Undefined if one is too long to match on. */
function matchFor({ spec, fields }: Question): Fields | undefined {
  const entries = Object.entries(spec.fields).flatMap(([name, field]) => {
    const tells = spec.keys?.includes(name) || !(isHidden(field) || /^(?:peer|remote)_addr/.test(name));
    return tells && typeof (fields[name] ?? {}) !== 'object' ? [[name, fields[name]] as const] : [];
  });
  return entries.some(([, value]) => String(value).length > MAX_MATCHED_LENGTH)
    ? undefined
    : Object.fromEntries(entries);
}

/** A static rule for each request that the model or the operator has answered. Of two answers, the later counts. */
export function learnedRules(instance: Server | Client, { journal }: Engine): WrittenHandler[] {
  const rules = new Map<string, WrittenHandler>();
  for (const { question, outcome } of journal.exchanges) {
    if (question.owner.id !== instance.id || !outcome.ok || (outcome.by !== 'model' && outcome.by !== 'operator'))
      continue;
    const { event, spec } = question;
    const match = spec.kind !== 'gate' && event in instance.setup.definition.events && matchFor(question);
    // In a rule, text that a peer got the model to write could act as a template.
    if (!match || /\{\{/.test(JSON.stringify(outcome.actions))) continue;
    const handler = { type: 'static', actions: JSON.parse(JSON.stringify(outcome.actions)) };
    rules.set(JSON.stringify([event, match]), {
      event_pattern: event,
      ...(Object.keys(match).length > 0 && { match }),
      handler,
    });
  }
  return [...rules.values()].slice(-MAX_RULES);
}

/** The instance's handlers, with `learned` in front of them in place of earlier rules for the same cases. */
export function withLearned(instance: Server | Client, learned: readonly WrittenHandler[]): WrittenHandler[] {
  const caseOf = ({ event_pattern, match }: WrittenHandler): string => JSON.stringify([event_pattern, match]);
  const cases = new Set(learned.map(caseOf));
  const running = (instance.setup.action.event_handlers ?? []) as WrittenHandler[];
  return [...learned, ...running.filter((handler) => !cases.has(caseOf(handler)))];
}
