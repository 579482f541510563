// Waiting for an exchange, or for a parked event, that fits.
import { eventPath } from '../answer/event-path.ts';
import type { Intercept } from '../answer/intercepts.ts';
import { type Condition, compileMatch, matches } from '../answer/match.ts';
import type { Question } from '../answer/question.ts';
import { FieldError, RunError, under } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import type { Engine } from '../engine/engine.ts';
import { levelOf } from '../engine/exchange-line.ts';
import type { Exchange } from '../engine/journal.ts';
import { TASK_EVENT, taskEvent } from '../engine/task-vocabulary.ts';
import type { EventSpec } from '../kit/vocabulary.ts';

const MAX_WAITERS = 256;
/** How often a wait looks whether its instance is still there. */
const LOOK_MS = 200;

interface Wanted {
  server_id?: number;
  client_id?: number;
  event?: string;
  match?: Fields;
  after_id: number;
  parked_only: boolean;
  timeout_secs: number;
}

interface Found {
  exchange?: Exchange;
  intercept?: Intercept;
  ended?: true;
}

let waiters = 0;

/** The events of what runs, and of what has stopped but still has exchanges in the journal. */
function knownEvents({ roster, journal }: Engine, { server_id, client_id }: Wanted): [string, EventSpec][] {
  const isMeant = ({ id, role }: { id: number; role: string }): boolean =>
    !(server_id || client_id) || id === (role === 'server' ? server_id : client_id);
  const instances = [...roster.all, ...roster.departed.values()].filter(isMeant);
  const past = journal.exchanges.filter(({ question }) => isMeant(question.owner));
  // The roster's own error lists the ids that there are.
  if ((server_id || client_id) && instances.length + past.length === 0) roster.named({ server_id, client_id });
  const specs = new Map<EventSpec, string>([[taskEvent({}), TASK_EVENT]]);
  for (const { question } of past) specs.set(question.spec, question.event);
  const declared = instances.flatMap(({ setup }) => Object.entries<EventSpec>(setup.definition.events));
  return [...declared, ...[...specs].map(([spec, name]): [string, EventSpec] => [name, spec])];
}

async function filterFor(engine: Engine, wanted: Wanted): Promise<(question: Question) => boolean> {
  const { server_id, client_id, event, match } = wanted;
  if (server_id && client_id) throw new FieldError(['client_id'], 'cannot go with server_id');
  const known = knownEvents(engine, wanted);
  const named = known.filter(([name]) => !event || name === event);
  if (event && named.length === 0) {
    const names = [...new Set(known.map(([name]) => name))];
    throw new FieldError(['event'], `"${clip(event, 64)}" is not an event here. ${choices(event, names)}`);
  }
  let fitting = named;
  for (const field of Object.keys(match ?? {})) {
    const fields = [...new Set(fitting.flatMap(([, spec]) => Object.keys(spec.fields)))];
    fitting = fitting.filter(([, spec]) => eventPath(field, spec));
    if (fitting.length === 0) throw new FieldError(['match', field], `no event here has it. ${choices(field, fields)}`);
  }
  const conditions = new Map<string, Condition[]>();
  for (const [name, spec] of match ? fitting : [])
    conditions.set(name, await under(['match'], () => compileMatch(match ?? {}, spec)));
  const id = server_id ?? client_id;
  return (question) => {
    if ((id && question.owner.id !== id) || (event && question.event !== event)) return false;
    const required = conditions.get(question.event);
    return !match || (required !== undefined && matches(required, question.fields));
  };
}

/** What has already happened counts. It gives nothing when the time is up, or the caller has gone. */
export async function waitFor(wanted: Wanted, engine: Engine, signal: AbortSignal): Promise<Found> {
  const { journal, intercepts, roster } = engine;
  const fits = await filterFor(engine, wanted);
  const counts = ({ id, question, outcome }: Exchange): boolean =>
    !wanted.parked_only &&
    id > wanted.after_id &&
    (wanted.event !== undefined || levelOf(question, outcome) !== 'debug') &&
    fits(question);
  const id = wanted.server_id ?? wanted.client_id;
  const hasEnded = (): boolean => id !== undefined && !roster.get(id);
  const intercept = intercepts.list().find(({ question }) => fits(question));
  const exchange = intercept ? undefined : journal.exchanges.find(counts);
  if (intercept || exchange || signal.aborted) return { intercept, exchange };
  if (hasEnded()) return { ended: true };
  if (waiters >= MAX_WAITERS) throw new RunError(`${MAX_WAITERS} calls are waiting already.`);
  waiters++;
  const found = await new Promise<Found>((resolve) => {
    const finish = (result: Found): void => {
      for (const stop of stops) stop();
      resolve(result);
    };
    const giveUp = (): void => finish({});
    const timer = setTimeout(giveUp, wanted.timeout_secs * 1000);
    const looking = setInterval(() => hasEnded() && finish({ ended: true }), LOOK_MS);
    const stops = [
      journal.listen((next) => counts(next) && finish({ exchange: next })),
      intercepts.listen((next) => fits(next.question) && finish({ intercept: next })),
      () => clearTimeout(timer),
      () => clearInterval(looking),
      () => signal.removeEventListener('abort', giveUp),
    ];
    signal.addEventListener('abort', giveUp);
  });
  waiters--;
  return found;
}
