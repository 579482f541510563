import { FieldError } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';
import type { Action } from '../kit/vocabulary.ts';

const RENAMED: Record<string, string> = {
  base_stack: 'protocol',
  memory: 'initial_memory',
  script_language: 'script_runtime',
};
/** NetGet documents may carry these, and there is nothing for them to do. */
const IGNORED = ['batching', 'restart_check'];
const NUMBERED = /^(?:conn|server|client|db)-(\d+)$/;

/** Our names for the fields of an operator action or a task. A null is no field at all. */
export function renameFields(written: Fields): Fields {
  const entries = Object.entries(written)
    .filter(([name, given]) => !IGNORED.includes(name) && (given !== null || name === 'feedback'))
    .map(([name, given]) => {
      const ours = own(RENAMED, name);
      const numbered = name.endsWith('_id') && name !== 'task_id' && typeof given === 'string';
      return [ours && !(ours in written) ? ours : name, numbered ? given.replace(NUMBERED, '$1') : given];
    });
  return Object.fromEntries(entries);
}

/** An operator action as NetGet may spell it, in our spelling. */
export function respell(written: Action): Fields {
  const fields = renameFields(written);
  if (written.type === 'open_client' && fields.interface) fields.remote_addr ??= fields.interface;
  if (!/^(open|update)_(server|client)$/.test(written.type)) return fields;
  const { script_inline: code, script_handles: handles = ['*'], script_runtime: language = 'python', ...rest } = fields;
  if (code === undefined) return rest;
  if (typeof code !== 'string') throw new FieldError(['script_inline'], 'must be text');
  const handler = { type: 'script', language, code };
  const added = [handles].flat().map((event) => ({ event_pattern: event === 'all' ? '*' : event, handler }));
  const handlers = rest.event_handlers ?? [];
  return { ...rest, event_handlers: Array.isArray(handlers) ? [...handlers, ...added] : handlers };
}
