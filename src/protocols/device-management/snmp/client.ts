import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { action, hidden, Invalid, said } from '../../../kit/vocabulary.ts';
import { compareOids, isUnder } from '../../../stores/mib/oid.ts';
import { isAbsent, type Variable } from '../../../stores/mib/variable.ts';
import { walkLine } from '../../../stores/mib/walk-text.ts';
import { formatAddress } from '../../../transport/address.ts';
import { ownEngine } from './engines.ts';
import { ERRORS, MAX_VARIABLES, type Pdu } from './pdu.ts';
import { type Credentials, Session } from './session.ts';
import { trapPdu } from './traps.ts';
import { checkLogin, engineIdField, loginFields, User } from './usm.ts';
import { blank } from './variables.ts';
import {
  AGENT_PORT,
  communityField,
  communityIn,
  heardVariables,
  oidField,
  trapFields,
  variablesField,
  variablesOf,
  versionField,
} from './vocabulary.ts';

const RESEND_MS = 2000;
const WALK_REPETITIONS = 20;
const MAX_WALKED = 1_000_000;
/** A walk is reported in parts of about this many variables. */
const WALK_PART = 1000;
const [TOO_BIG, NO_SUCH_NAME] = [ERRORS.indexOf('tooBig'), ERRORS.indexOf('noSuchName')];

const oids = z.array(oidField).min(1).max(MAX_VARIABLES);

type Outcome = Pick<Pdu, 'variables' | 'status' | 'index'>;

function read(session: Session, kind: Pdu['kind'], asked: string[], status = 0, index = 0): Promise<Pdu> {
  return session.send({ kind, status, index, variables: asked.map(blank) }) as Promise<Pdu>;
}

/** Gives what is under `root` a response at a time, or `root` itself if it is a leaf. An error is the last. */
async function* walk(session: Session, root: string, hasBulk: boolean): AsyncGenerator<Outcome> {
  const parent = root.replace(/^(\d)\.0$/, '$1');
  let [last, count] = [root, 0];
  for (let repetitions = hasBulk ? WALK_REPETITIONS : 0; ; ) {
    const reply = await read(session, repetitions ? 'GetBulkRequest' : 'GetNextRequest', [last], 0, repetitions);
    if (repetitions && (reply.status === TOO_BIG || reply.variables.length === 0)) {
      repetitions >>= 1;
      continue;
    }
    if (reply.status === NO_SUCH_NAME) break;
    if (reply.status) return yield reply;
    const end = reply.variables.findIndex((one) => isAbsent(one) || !isUnder(one.oid, parent));
    const variables = reply.variables.slice(0, end < 0 ? undefined : end);
    for (const { oid } of variables) {
      if (compareOids(oid, last) <= 0)
        throw new Error(`the agent gives ${oid} after ${last}, so the walk would not end`);
      if (++count > MAX_WALKED) throw new Error(`the walk has over ${MAX_WALKED} variables`);
      last = oid;
    }
    yield { ...reply, variables };
    if (end >= 0 || variables.length === 0) break;
  }
  if (count === 0) yield await read(session, 'GetRequest', [root]);
}

export default defineClient({
  port: AGENT_PORT,
  replySecs: 10,
  params: {
    version: said(
      versionField.optional().describe('The default is v2c, or v3 with a `username`.'),
      /\b(?:version\s+|v)([13]|2c?)\b/i,
    ),
    community: said(communityField().describe('The default is public.'), ...communityIn('')),
    username: z.string().min(1).max(32).optional(),
    ...loginFields,
    context: z.string().max(32).optional(),
    engine_id: engineIdField.optional().describe('Our own, in hex, which the receiver of a v3 trap must know.'),
    timeout_ms: z
      .int()
      .min(1)
      .max(600_000)
      .optional()
      .describe(`The wait before a request is sent again: ${RESEND_MS}.`),
    retries: z.int().min(0).max(100).optional().describe('The default is to go on until reply_timeout_secs.'),
  },
  checkParams(given) {
    checkLogin(given);
    const isVersion3 = (given.version ?? (given.username ? 'v3' : 'v2c')) === 'v3';
    if (isVersion3 && !given.username) throw new Invalid(['username'], 'is required for v3');
    if (!isVersion3 && (given.username ?? given.password))
      throw new Invalid([given.password ? 'password' : 'username'], 'is only for v3, with a username');
  },
  events: {
    snmp_connected: connected,
    snmp_response_received: heard({
      about: 'The agent answered.',
      fields: {
        request_type: z.string().describe('GetRequest, GetNextRequest, GetBulkRequest, SetRequest, Walk or Inform.'),
        variables: heardVariables,
        error_status: z.int(),
        error: z.string().optional().describe('Its name, such as noSuchName.'),
        error_index: hidden(z.int()),
      },
      example: { request_type: 'GetRequest', variables: [], error_status: 0, error_index: 0 },
      keys: ['request_type'],
    }),
  },
  actions: {
    send_snmp_get: action({ about: 'Read variables, such as sysName.0.', fields: { oids } }),
    send_snmp_walk: action({ about: 'Read all that is under an OID.', fields: { oid: oidField.default('1.3.6.1') } }),
    send_snmp_getnext: action({ about: 'Read the variable after each OID.', fields: { oids } }),
    send_snmp_getbulk: action({
      about: 'Read several variables after each OID.',
      fields: {
        oids,
        non_repeaters: hidden(z.int32().min(0).default(0)),
        max_repetitions: z.int32().min(0).default(10),
      },
    }),
    send_snmp_set: action({ about: 'Write variables.', fields: { variables: variablesField.min(1) } }),
    send_trap: action({ about: 'Send a trap. Its receiver is usually on port 162.', fields: trapFields }),
  },
  async connect(link) {
    const { version, community = 'public', username, context, timeout_ms, retries, reply_timeout_secs } = link.params;
    const credentials: Credentials = username
      ? { version: 'v3', user: new User(username, link.params), engine: ownEngine(link.params.engine_id), context }
      : { version: version === 'v1' ? 'v1' : 'v2c', community };
    const resendMs = timeout_ms ?? RESEND_MS;
    const ms = retries === undefined ? Math.max(reply_timeout_secs * 1000, timeout_ms ?? 0) : resendMs * (retries + 1);
    const session = await Session.open(link, link.target, credentials, { ms, resendMs });
    const started = performance.now();

    async function report(request_type: string, { variables, status, index }: Outcome): Promise<void> {
      const error = status ? (ERRORS[status] ?? `error ${status}`) : undefined;
      const culprit = variables[index - 1];
      const lines = request_type === 'Inform' ? 'The inform is acknowledged\n' : variables.map(walkLine).join('');
      const fields = {
        request_type,
        variables: [...variables],
        error_status: status,
        error_index: index,
        ...(error && { error }),
      };
      await link.report(
        'snmp_response_received',
        fields,
        error ? `Error: ${error}${culprit ? ` at .${culprit.oid}` : ''}\n` : lines,
      );
    }

    async function reportWalk(root: string): Promise<void> {
      const held: Variable[] = [];
      const flush = async (): Promise<void> =>
        held.length > 0 ? report('Walk', { variables: held.splice(0), status: 0, index: 0 }) : undefined;
      try {
        for await (const part of walk(session, root, version !== 'v1')) {
          if (!part.status) held.push(...part.variables);
          if (part.status || held.length >= WALK_PART) await flush();
          if (part.status) await report('Walk', part);
        }
      } finally {
        await flush();
      }
    }

    void link.report('snmp_connected', { remote_addr: formatAddress(link.target) });
    return {
      async perform(step) {
        if (step.type === 'send_snmp_walk') return reportWalk(step.oid);
        if (step.type === 'send_snmp_get' || step.type === 'send_snmp_getnext') {
          const kind = step.type === 'send_snmp_get' ? 'GetRequest' : 'GetNextRequest';
          return report(kind, await read(session, kind, step.oids));
        }
        if (step.type === 'send_snmp_getbulk') {
          if (version === 'v1') throw new Error('version 1 has no bulk requests. Use send_snmp_walk');
          return report(
            'GetBulkRequest',
            await read(session, 'GetBulkRequest', step.oids, step.non_repeaters, step.max_repetitions),
          );
        }
        const pdu: Omit<Pdu, 'id'> =
          step.type === 'send_trap'
            ? trapPdu(step, version === 'v1', Math.floor((performance.now() - started) / 10) % 2 ** 32)
            : { kind: 'SetRequest', status: 0, index: 0, variables: variablesOf(step.variables) };
        const reply = await session.send(pdu);
        if (reply) await report(pdu.kind, reply);
      },
      close: () => session.close(),
    };
  },
});
