import { type Fields, isFields } from '../base/json.ts';
import type { Secrets } from '../base/secrets.ts';
import { oneLine } from '../base/text.ts';
import type { Client } from '../engine/client.ts';
import type { Engine } from '../engine/engine.ts';
import { journalLine } from '../engine/journal.ts';
import type { Server } from '../engine/server.ts';
import { formatAddress } from '../transport/address.ts';

const ASKS = /^(?:show|print|display|list|tell\s+me|what|which|who|how\s+many)\b|^status\W*$/i;
/** "Show staff.csv at /staff" asks for a page. A question names no path and no file. */
const NAMES_CONTENT = /\s\/\w|\w\.[a-z]{2,}\b|"/i;

function show(value: unknown): string {
  if (typeof value === 'string') return value.endsWith('\n') ? value : `${value}\n`;
  if (Array.isArray(value)) return value.map((item) => `${oneLine(JSON.stringify(item))}\n`).join('') || 'None.\n';
  if (!isFields(value)) return `${JSON.stringify(value)}\n`;
  const lines = Object.entries(value).filter(([, item]) => item !== undefined);
  return lines
    .map(([name, item]) => `${oneLine(`${name}: ${typeof item === 'string' ? item : JSON.stringify(item)}`)}\n`)
    .join('');
}

function topics(subject: Server | Client | undefined, engine: Engine): [RegExp, () => unknown][] {
  const describe = ({ id, role, protocol, address }: Server | Client): Fields => ({
    id,
    role,
    protocol,
    address: formatAddress(address),
  });
  return [
    [/\b(servers|clients|instances|running|status)\b/i, () => engine.roster.all.map(describe)],
    [/\btasks?\b/i, () => engine.scheduler.list()],
    [/\bdatabases?\b/i, () => engine.holdings.databases()],
    [
      /\b(intercepts?|parked|waiting)\b/i,
      () => engine.intercepts.list().map(({ id, question }) => ({ id, event: question.event, data: question.fields })),
    ],
    [
      /\b(peers|connections|connected)\b/i,
      () =>
        engine.servers.flatMap((server) =>
          [...server.peers.values()].map(({ id, remote }) => ({
            id,
            server_id: server.id,
            peer: formatAddress(remote),
          })),
        ),
    ],
    [/\bmemory\b/i, () => subject?.memory.text || 'The memory is empty.'],
    [/\b(rules|handlers)\b/i, () => subject?.setup.action.event_handlers ?? []],
    [/\binstruction\b/i, () => subject?.setup.action.instruction ?? 'There is no instruction.'],
  ];
}

/** Code answers questions, so that a peer's text never reaches a model that plans. Undefined for any other sentence. */
export function answerQuestion(
  text: string,
  subject: Server | Client | undefined,
  engine: Engine,
  secrets: Secrets,
): string | undefined {
  if (!ASKS.test(text) || NAMES_CONTENT.test(text)) return undefined;
  const last = engine.journal.exchanges.findLast(
    ({ question }) => question.owner.id === subject?.id && !question.spec.opening && !question.spec.housekeeping,
  );
  const line = last && journalLine(last, secrets);
  const words = (text.toLowerCase().match(/[a-z]+/g) ?? []).map((word) => word.replace(/s$/, ''));
  const fields = Object.entries((line?.data ?? {}) as Fields).filter(([name]) =>
    words.includes(String(name.split('_')[0]).replace(/s$/, '')),
  );
  // Of body, body_bytes and body_is_binary, "the body" is the first.
  const [field] = /^status\W*$/i.test(text) ? [] : fields.sort((a, b) => a[0].length - b[0].length);
  if (field) return show(field[1]);
  const topic = topics(subject, engine).find(([pattern]) => pattern.test(text));
  if (topic) return show(secrets.redactAll(topic[1]()));
  if (!/\b(me|its|last|what|which|who)\b/i.test(text)) return undefined;
  return line
    ? show({ event: line.event, ...(line.data as Fields), answer: line.actions, decision: line.decision })
    : 'There has been no exchange yet.\n';
}
