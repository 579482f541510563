// One exchange in full: its fields, and its payloads as hex beside text.
import type { Question } from '../answer/question.ts';
import { type Fields, isFields } from '../base/json.ts';
import type { Secrets } from '../base/secrets.ts';
import { clip, oneLine } from '../base/text.ts';
import { formatDuration } from '../engine/exchange-line.ts';
import type { Exchange } from '../engine/journal.ts';
import { formatAddress } from '../transport/address.ts';

const MAX_DUMPED_BYTES = 64 * 1024;
const MAX_VALUE_LENGTH = 64_000;
/** The fields that hold what was on the wire, the most exact first. */
const PAYLOADS = ['raw_hex', 'data', 'body', 'query', 'command', 'message', 'line', 'text', 'value'];

export function hexDump(bytes: Buffer, width: number): string[] {
  const across = width >= 75 ? 16 : width >= 39 ? 8 : 4;
  const lines: string[] = [];
  for (let at = 0; at < Math.min(bytes.length, MAX_DUMPED_BYTES); at += across) {
    const row = bytes.subarray(at, at + across);
    const hex = row.toString('hex').replace(/..(?!$)/g, '$& ');
    lines.push(
      `${at.toString(16).padStart(4, '0')} ${hex.padEnd(across * 3)} ${row.toString('latin1').replace(/[^ -~]/g, '.')}`,
    );
  }
  return bytes.length > MAX_DUMPED_BYTES ? [...lines, `… of ${bytes.length} bytes`] : lines;
}

function fieldLines(fields: Fields, prefix = ''): string[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined) return [];
    if (isFields(value) && !prefix && Object.keys(value).length > 0) return fieldLines(value, `${name}.`);
    return oneLine(`  ${prefix}${name}: ${clip(JSON.stringify(value), MAX_VALUE_LENGTH)}`);
  });
}

function section(title: string, fields: Fields, width: number): string[] {
  const name = PAYLOADS.find((one) => typeof fields[one] === 'string' && fields[one] !== '');
  const encoding = name === 'raw_hex' ? 'hex' : name === 'data' || name === 'body' ? fields.encoding : undefined;
  const bytes =
    name && Buffer.from(String(fields[name]), encoding === 'hex' || encoding === 'base64' ? encoding : 'utf8');
  return [title, ...fieldLines(fields), ...(bytes ? hexDump(bytes, width) : [])];
}

export function describeEvent(
  { owner, conversation, event, fields }: Question,
  secrets: Secrets,
  width: number,
): string[] {
  return [
    oneLine(
      `${owner.protocol} ${owner.role} #${owner.id}, connection #${conversation.id}, ${formatAddress(conversation.remote)}`,
    ),
    ...section(`← ${event}`, secrets.redactAll(fields), width),
  ];
}

export function describeExchange(
  { id, time, durationMs, question, outcome }: Exchange,
  secrets: Secrets,
  width: number,
): string[] {
  const actions = outcome.ok ? secrets.redactAll([...outcome.actions, ...outcome.effects]) : [];
  const tokens = outcome.tokens ? `, ${outcome.tokens.prompt}+${outcome.tokens.output} tokens` : '';
  return [
    `Exchange ${id} at ${new Date(time).toISOString()}`,
    ...describeEvent(question, secrets, width),
    ...actions.flatMap(({ type, ...fields }) => section(`→ ${type}`, fields, width)),
    `${outcome.decision}${outcome.by ? ` by ${outcome.by}` : ''} in ${formatDuration(durationMs)}${tokens}`,
    ...(outcome.ok ? [] : [oneLine(secrets.redact(outcome.error))]),
  ];
}
