// The response to each kind of request (RFC 3416, 4.2), and its form in version 1 (RFC 3584, 4.2.2).
import type { Variable } from '../../../stores/mib/variable.ts';
import type { Call } from './access.ts';
import { type Agent, type Inquiry, Refused } from './inquiry.ts';
import { ERRORS, type ErrorName, inVersion1, MAX_VARIABLES, type Pdu } from './pdu.ts';
import { writeVariable } from './variables.ts';

/** Once slow handlers have had this long, a bulk response leaves with the rows that it has. */
const BULK_MS = 500;
/** What the lengths around the variables, and a cipher's padding, can grow by. */
const GROWTH_BYTES = 16;

export function responseTo(
  { pdu }: Call,
  variables: readonly Variable[],
  status: ErrorName = 'noError',
  index = 0,
): Pdu {
  return { kind: 'Response', id: pdu.id, status: ERRORS.indexOf(status), index, variables };
}

/** The message with this response, or with tooBig. */
export function fitted(call: Call, response: Pdu): Buffer {
  const whole = call.wrap(response);
  if (whole.length <= call.maxBytes) return whole;
  const echo = call.wrap(responseTo(call, call.who.version === 'v1' ? call.pdu.variables : [], 'tooBig'));
  return echo.length <= call.maxBytes ? echo : call.wrap(responseTo(call, [], 'tooBig'));
}

async function successor(inquiry: Inquiry, oid: string): Promise<Variable> {
  return (await inquiry.next(oid)) ?? { oid, type: 'endOfMibView', value: null };
}

async function bulk(call: Call, inquiry: Inquiry): Promise<Variable[]> {
  const { status: singles, index: repetitions, variables: asked } = call.pdu;
  const deadline = performance.now() + BULK_MS;
  const given: Variable[] = [];
  let room = call.maxBytes - call.wrap(responseTo(call, [])).length - GROWTH_BYTES;
  const once = Math.min(Math.max(singles, 0), asked.length);
  const width = asked.length - once;
  const total = Math.min(once + width * Math.max(repetitions, 0), MAX_VARIABLES);
  for (let at = 0; at < total; at++) {
    const startsRow = at >= asked.length && (at - once) % width === 0;
    if (startsRow && (performance.now() > deadline || given.slice(-width).every(({ type }) => type === 'endOfMibView')))
      break;
    const before = (asked[at] ?? given[at - width]) as Variable;
    const variable =
      at >= asked.length && before.type === 'endOfMibView' ? before : await successor(inquiry, before.oid);
    room -= writeVariable(variable).length;
    // With no variable at all, a manager would ask the same again for ever. So the first goes, or tooBig does.
    if (room < 0 && at > 0) break;
    given.push(variable);
  }
  return given;
}

async function variablesFor(peer: Agent, call: Call, inquiry: Inquiry): Promise<readonly Variable[]> {
  const { kind, variables } = call.pdu;
  const oids = variables.map(({ oid }) => oid);
  if (call.may === 'nothing') throw new Refused('authorizationError');
  if (kind === 'GetBulkRequest') return bulk(call, inquiry);
  if (kind === 'SetRequest') {
    if (call.may !== 'write') throw new Refused('noAccess', oids[0]);
    if (call.wrap(responseTo(call, variables)).length <= call.maxBytes) await inquiry.set(variables);
    return variables;
  }
  const found = kind === 'GetRequest' ? await inquiry.get(oids) : undefined;
  const given: Variable[] = [];
  for (const oid of oids) {
    const type = found && peer.storeIsOn && peer.store.hasObjectOf(oid) ? 'noSuchInstance' : 'noSuchObject';
    const variable: Variable = found ? (found.get(oid) ?? { oid, type, value: null }) : await successor(inquiry, oid);
    if (call.who.version === 'v1' && !inquiry.isVisible(variable)) throw new Refused('noSuchName', oid);
    given.push(variable);
  }
  return given;
}

/** Undefined means silence. */
export async function respond(peer: Agent, call: Call, inquiry: Inquiry): Promise<Pdu | undefined> {
  try {
    return responseTo(call, await variablesFor(peer, call, inquiry));
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const { status, oid } = error;
    const { variables } = call.pdu;
    if (!status) return undefined;
    const index = oid && status !== 'tooBig' ? Math.max(1, variables.findIndex((one) => one.oid === oid) + 1) : 0;
    return responseTo(call, variables, call.who.version === 'v1' ? inVersion1(status) : status, index);
  }
}
