// From the first byte to AuthenticationOk: TLS, cancel requests, the startup message and passwords.
import { passwordFor } from '../../../kit/login.ts';
import type { StartTls } from '../../../kit/over-tcp.ts';
import { frame } from '../../../stores/postgres/frames.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { cancelByKey } from './cancel.ts';
import { MECHANISM, Scram } from './scram.ts';
import { loginSettings } from './settings.ts';
import type { PostgresPeer } from './vocabulary.ts';
import { fatal, MAX_LOGIN_BYTES, type Wire } from './wire.ts';

const REQUEST = { CANCEL: 80_877_102, SSL: 80_877_103, GSS: 80_877_104 };
const AUTH = { OK: 0, CLEARTEXT: 3, SASL: 10, SASL_CONTINUE: 11, SASL_FINAL: 12 };
const PROTOCOL_3 = 196_608;

export interface Login {
  user: string;
  database: string;
  settings: Map<string, string>;
}

const authentication = (step: number, data = ''): Buffer => frame('R', (body) => body.i32(step).bytes(data));

function readStartup(wire: Wire, version: number, reader: ByteReader): Login {
  if (version >>> 16 !== 3)
    throw fatal('0A000', `unsupported frontend protocol ${version >>> 16}.${version & 0xffff}: server supports 3.0`);
  const given = new Map<string, string>();
  for (let name = reader.terminated(); name; name = reader.terminated()) given.set(name, reader.terminated());
  const unknown = [...given.keys()].filter((name) => name.startsWith('_pq_.'));
  if (version !== PROTOCOL_3 || unknown.length > 0) {
    const negotiation = frame('v', (body) => {
      body.i32(PROTOCOL_3).i32(unknown.length);
      for (const name of unknown) body.terminated(name);
    });
    wire.write(negotiation);
  }
  const user = given.get('user');
  if (!user) throw fatal('28000', 'no PostgreSQL user name specified in startup packet');
  if (!/^(?:false|off|no|0)$/i.test(given.get('replication') ?? '0'))
    throw fatal('0A000', 'replication is not supported');
  const database = given.get('database') || user;
  for (const name of ['user', 'database', 'replication', ...unknown]) given.delete(name);
  return { user, database, settings: loginSettings(given) };
}

async function open(peer: PostgresPeer, wire: Wire, startTls: StartTls): Promise<Login | undefined> {
  const asked = new Set<number>();
  let secure = false;
  for (let reader = await wire.readOpening(); reader; reader = await wire.readOpening()) {
    const code = reader.i32();
    if (code === REQUEST.CANCEL) return void cancelByKey(reader.bytes());
    if (code !== REQUEST.SSL && code !== REQUEST.GSS) {
      if (peer.params.tls_required && !secure) throw fatal('28000', 'this server requires TLS');
      return readStartup(wire, code, reader);
    }
    if (secure || asked.has(code)) throw new PeerFault('encryption is asked for twice');
    asked.add(code);
    secure = code === REQUEST.SSL && peer.params.tls_enabled;
    if (secure) await startTls('S');
    else wire.stream.write('N');
  }
  return undefined;
}

/** Undefined when the peer leaves, as psql does to ask its user for the password. */
async function challenge(wire: Wire, step: number, data?: string): Promise<ByteReader | undefined> {
  wire.write(authentication(step, data));
  await wire.flush();
  const message = await wire.read(MAX_LOGIN_BYTES);
  if (!message || message.type === 'X') return undefined;
  if (message.type !== 'p') throw new PeerFault('expected a password message');
  return new ByteReader(message.body);
}

async function scramExchange(wire: Wire): Promise<Scram | undefined> {
  const first = await challenge(wire, AUTH.SASL, `${MECHANISM}\0\0`);
  if (!first) return undefined;
  if (first.terminated() !== MECHANISM) throw new PeerFault('the peer chose a mechanism that was not offered');
  const scram = new Scram(first.bytes(first.i32()).toString());
  const final = await challenge(wire, AUTH.SASL_CONTINUE, scram.challenge);
  if (final) scram.takeResponse(final.bytes().toString());
  return final && scram;
}

/** Undefined if the peer leaves or only came to cancel. A refusal is thrown as a fatal SqlError. */
export async function logIn(peer: PostgresPeer, wire: Wire, startTls: StartTls): Promise<Login | undefined> {
  const login = await open(peer, wire, startTls);
  if (!login) return undefined;
  const { users } = peer.params;
  let password: string | undefined = '';
  let scram: Scram | undefined;
  // SCRAM cannot accept just any password, since the server has to prove that it knows it too.
  if (users && passwordFor(users, login.user) !== null) {
    scram = await scramExchange(wire);
    if (!scram) return undefined;
  } else if (
    !users &&
    (peer.isHandled('postgresql_login') || !(peer.storeIsOn || peer.forwardsAll('postgresql_query')))
  ) {
    password = (await challenge(wire, AUTH.CLEARTEXT))?.terminated();
    if (password === undefined) return undefined;
  }
  const answer = await peer.ask('postgresql_login', { username: login.user, password }, { proves: scram?.proves });
  if (!answer.ok) throw fatal('57P03', answer.reason);
  if (answer.actions[0]?.type !== 'accept_login' || (scram && !scram.signature))
    throw fatal('28P01', `password authentication failed for user "${login.user}"`);
  wire.write(scram && authentication(AUTH.SASL_FINAL, scram.signature), authentication(AUTH.OK));
  return login;
}
