// RFC 4252, with RFC 4256's keyboard-interactive as one prompt for a password.
import type { OfferedKey } from 'ssh2/lib/protocol/Protocol.js';
import { passwordFor } from '../../../kit/login.ts';
import { patiently } from '../../../kit/shell/session-files.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { fingerprint, parseKey } from './keys.ts';
import { DISCONNECT, type Transport } from './transport.ts';
import type { events, SshPeer } from './vocabulary.ts';

const METHODS = ['publickey', 'password', 'keyboard-interactive'];
const MAX_FAILURES = 6;
/** Keys that are only offered count here, so that an agent with many still gets to a password. */
const MAX_REQUESTS = 40;
const MAX_FIELD_LENGTH = 1024;

type Attempt = FieldsOf<typeof events.ssh_auth>;

export class Login {
  /** Set once the peer is in. */
  username: string | undefined;
  #peer: SshPeer;
  #stream: Connection;
  #transport: Transport;
  #requests = 0;
  #failures = 0;
  #isDeciding = false;
  /** The name that has been asked for its password. */
  #prompted: string | undefined;

  constructor(peer: SshPeer, stream: Connection, transport: Transport) {
    this.#peer = peer;
    this.#stream = stream;
    this.#transport = transport;
  }

  request(username: string, method: string, data: unknown): void {
    const { wire } = this.#transport;
    if (this.username !== undefined || this.#isDeciding) throw new PeerFault('it sent a login request out of turn');
    if (username.length > MAX_FIELD_LENGTH) throw new PeerFault('its user name is too long');
    // A new request gives up the prompt, which gets no answer.
    if (this.#prompted !== undefined) wire._authsQueue.shift();
    this.#prompted = method === 'keyboard-interactive' ? username : undefined;
    if (++this.#requests > MAX_REQUESTS) this.#transport.disconnect(DISCONNECT.noMoreLogins);
    else if (method === 'keyboard-interactive') wire.authInfoReq('', '', [{ prompt: 'Password: ', echo: false }]);
    else if (method === 'password' && typeof data === 'string') this.#password(username, method, data);
    else if (method === 'publickey') this.#key(username, data as OfferedKey);
    else wire.authFailure(METHODS);
  }

  respond([password = '']: string[]): void {
    const username = this.#prompted;
    if (username === undefined) throw new PeerFault('it answered a prompt that was not given');
    this.#prompted = undefined;
    this.#password(username, 'keyboard-interactive', password);
  }

  #password(username: string, auth_type: Attempt['auth_type'], password: string): void {
    const { users, authorized_keys } = this.#peer.params;
    if (password.length > MAX_FIELD_LENGTH) throw new PeerFault('its password is too long');
    const isKeysOnly = authorized_keys && !users && !this.#peer.isHandled('ssh_auth');
    this.#decide({ username, auth_type, password }, isKeysOnly ? false : undefined);
  }

  #key(username: string, { key, keyAlgo, hashAlgo, signature, blob }: OfferedKey): void {
    const parsed = parseKey(key);
    const isSound = !(parsed instanceof Error) && parsed.type === keyAlgo;
    const attempt = { username, auth_type: 'publickey', key_fingerprint: fingerprint(key) } as const;
    const admits = isSound && this.#admitsKey(username, key);
    if (!isSound || admits === false) this.#decide(attempt, false);
    else if (!signature || !blob)
      this.#transport.wire.authPKOK(hashAlgo ? `rsa-sha2-${hashAlgo.slice(3)}` : keyAlgo, key);
    // What is not a signature at all gives an Error, which is truthy.
    else this.#decide(attempt, parsed.verify(blob, signature, hashAlgo) === true && admits);
  }

  /** Undefined where the parameters leave it to the answer chain. */
  #admitsKey(username: string, key: Buffer): boolean | undefined {
    const { users, authorized_keys } = this.#peer.params;
    const listed = authorized_keys && (passwordFor(authorized_keys, username) as string[] | undefined);
    const isSame = (text: string): boolean => {
      const known = parseKey(text);
      return !(known instanceof Error) && known.getPublicSSH().equals(key);
    };
    if (listed) return listed.some(isSame);
    if (users) return passwordFor(users, username) === null;
    return authorized_keys && !this.#peer.isHandled('ssh_auth') ? false : undefined;
  }

  #decide(attempt: Attempt, admits: boolean | undefined): void {
    const { wire } = this.#transport;
    const conclude = async (): Promise<void> => {
      const answer = await patiently(this.#stream, this.#peer.ask('ssh_auth', attempt, { admits }));
      this.#isDeciding = false;
      if (!this.#transport.isOpen) return;
      if (answer.ok && answer.actions[0]?.type === 'accept_login') {
        this.username = attempt.username;
        return wire.authSuccess();
      }
      if (attempt.password !== undefined || admits === undefined) this.#failures++;
      if (this.#failures < MAX_FAILURES) wire.authFailure(METHODS);
      else this.#transport.disconnect(DISCONNECT.noMoreLogins);
    };
    this.#isDeciding = true;
    conclude().catch((error: unknown) => this.#transport.fail(error));
  }
}
