import { messageOf } from '../../../base/errors.ts';
import { shellWord } from '../../../base/text.ts';
import { udpStation } from '../../../kit/over-udp.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { parseOid } from '../../../stores/mib/oid.ts';
import { mibKind } from '../../../stores/mib/store.ts';
import { formatAddress, parseTarget, type Tap } from '../../../transport/address.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Access, type Call, checkParams, params, readCommunity } from './access.ts';
import { type Agent, Inquiry } from './inquiry.ts';
import { isConfirmed, type Pdu } from './pdu.ts';
import { fitted, respond, responseTo } from './responses.ts';
import { type Credentials, Session } from './session.ts';
import { readTrap, trapPdu } from './traps.ts';
import { AGENT_PORT, events, pushes, type SendTrap, TRAP_PORT } from './vocabulary.ts';

const COLD_START = '1.3.6.1.6.3.1.1.5.1';
const MAX_UNSENT_TRAPS = 64;
const INFORM_PATIENCE = { ms: 10_000, resendMs: 2000 };

/** Each trap leaves from a port of its own, where an inform's acknowledgement comes back. */
function trapSender(own: Agent, access: Access, tap: Tap | undefined): (trap: SendTrap) => void {
  let unsent = 0;
  async function deliver(trap: SendTrap): Promise<void> {
    const { version, community = own.params.trap_community ?? 'public' } = trap;
    const user = trap.user === undefined ? undefined : access.account(trap.user)?.user;
    const target = parseTarget(trap.target, TRAP_PORT);
    if (!target) throw new Error('that is no address');
    if (trap.user !== undefined && !user) throw new Error('its user is not in users');
    if (unsent > MAX_UNSENT_TRAPS) throw new Error(`${MAX_UNSENT_TRAPS} others are on their way`);
    const credentials: Credentials = user
      ? { version: 'v3', user, engine: access.engine }
      : { version: version === 'v1' ? 'v1' : 'v2c', community };
    const pdu = trapPdu(trap, version === 'v1', own.store.uptime);
    const owner = { signal: own.signal, warn: (text: string) => own.warn(text), ended() {} };
    const session = await Session.open(owner, { ...target, tap }, credentials, INFORM_PATIENCE);
    await session.send(pdu).finally(() => session.close());
  }
  return (trap) => {
    unsent++;
    deliver(trap)
      .catch(
        (error: unknown) =>
          own.signal.aborted || own.warn(`a notification for ${trap.target} was lost: ${messageOf(error)}`),
      )
      .finally(() => unsent--);
  };
}

async function receive(peer: Agent, call: Call, sendTrap: (trap: SendTrap) => void): Promise<Pdu | undefined> {
  const { pdu, who } = call;
  if (call.may === 'nothing')
    return void peer.warn('dropped a notification: it has less security than its user must use');
  const kind = pdu.kind === 'Inform' ? 'inform' : 'trap';
  const take = () => [{ type: 'acknowledge_notification' } as const];
  const answer = await peer.ask(
    'snmp_notification',
    { kind, ...readTrap(pdu), ...who, client_ip: peer.remote.host },
    { store: take },
  );
  const actions = answer.ok ? answer.actions : [];
  for (const one of actions) if (one.type === 'send_trap') sendTrap(one);
  const isTaken = actions.some(({ type }) => type === 'acknowledge_notification');
  return isTaken && isConfirmed(pdu) ? responseTo(call, pdu.variables) : undefined;
}

const listen: Listener = (address, host) =>
  udpStation({}, (own: Agent) => {
    const access = new Access(() => own.params);
    const sendTrap = trapSender(own, access, address.tap);
    // A manager repeats a request after a second. It is answered once, in the message that came last.
    const open = new Map<string, Call>();
    own.onPush(sendTrap);
    return {
      async hear(peer, data, send) {
        const call = access.admit(data);
        if ('problem' in call) {
          if (call.problem) peer.warn(`refused a message: ${call.problem}`);
          return call.report && send(call.report);
        }
        const { kind } = call.pdu;
        if (kind === 'Response' || kind === 'Report') throw new PeerFault('a reply came where a request was due');
        if (!isConfirmed(call.pdu)) return void (await receive(peer, call, sendTrap));
        const key = JSON.stringify([peer.id, call.who, call.may, call.pdu]);
        const isRepeat = open.has(key);
        open.set(key, call);
        if (isRepeat) return;
        try {
          const response = await (kind === 'Inform'
            ? receive(peer, call, sendTrap)
            : respond(peer, call, new Inquiry(peer, call, sendTrap)));
          if (response) send(fitted(open.get(key) ?? call, response));
        } finally {
          open.delete(key);
        }
      },
    };
  })(address, host);

export default defineServer({
  port: ({ trap_receiver }) => (trap_receiver ? TRAP_PORT : AGENT_PORT),
  params,
  checkParams,
  events,
  pushes,
  store: mibKind,
  stateless: true,
  listeners: [Object.assign(listen, { isDatagram: true })],
  tryWith(address, given, { oid }) {
    const community = readCommunity(given);
    const [name = '', login] = Object.entries(given.users ?? {})[0] ?? [];
    const keys =
      typeof login === 'string'
        ? { password: login, auth_protocol: 'SHA' as const, priv_password: undefined, priv_protocol: '' }
        : login;
    const level = keys?.priv_password ? 'authPriv' : keys?.password ? 'authNoPriv' : 'noAuthNoPriv';
    const access = community
      ? ['-v2c -c', ['public', '*'].includes(community) ? 'public' : 'COMMUNITY']
      : [
          `-v3 -l ${level} -u`,
          shellWord(name),
          keys?.password && `-a ${keys.auth_protocol} -A PASSWORD`,
          keys?.priv_password && `-x ${keys.priv_protocol} -X PRIV_PASSWORD`,
        ];
    const named = parseOid(String(oid));
    const agent = shellWord(`${address.host.includes(':') ? 'udp6:' : ''}${formatAddress(address)}`);
    if (given.trap_receiver) return ['snmptrap', ...access, agent, "''", COLD_START].filter(Boolean).join(' ');
    return [named ? 'snmpget' : 'snmpwalk', ...access, '-t 60', agent, named ?? '.1'].filter(Boolean).join(' ');
  },
});
