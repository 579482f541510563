import { isSameProof } from '../../../base/proofs.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { challengeTo, claimIn, firstSignature, isNtlm, type Secret } from './ntlm.ts';
import { nextToken, STATE, unwrap } from './spnego.ts';
import { Refusal } from './status.ts';
import type { SmbPeer } from './vocabulary.ts';

const MAX_TOKEN_BYTES = 16 * 1024;
const MAX_NAME_LENGTH = 256;

/** A user whose password the server does not hold has no key, and so is a guest. */
export interface User {
  username: string;
  key: Buffer | undefined;
}

/** The server's side of one login. Linux sends NTLM bare, and others wrap it in SPNEGO. */
export class Login {
  #peer: SmbPeer;
  #mechanisms: Buffer | undefined;
  #begun: { negotiate: Buffer; challenge: Buffer } | undefined;

  constructor(peer: SmbPeer) {
    this.#peer = peer;
  }

  /** Gives the next token, with the user once there is one. */
  async step(bytes: Buffer): Promise<{ reply: Buffer; user?: User }> {
    if (bytes.length > MAX_TOKEN_BYTES) throw new PeerFault('a login token is too long');
    const isBare = isNtlm(bytes);
    const { mechanisms, token, mic }: ReturnType<typeof unwrap> = isBare
      ? { token: bytes }
      : unwrap(Buffer.from(bytes));
    this.#mechanisms ??= mechanisms;
    if (!token || !isNtlm(token)) {
      if (!mechanisms) throw new Refusal('LOGON_FAILURE');
      return { reply: nextToken({ state: STATE.INCOMPLETE }) };
    }
    if (!this.#begun) {
      const challenge = challengeTo(token);
      this.#begun = { negotiate: Buffer.from(token), challenge };
      return { reply: isBare ? challenge : nextToken({ state: STATE.INCOMPLETE, token: challenge }) };
    }
    const { username, secret } = await this.#check(claimIn(this.#begun.negotiate, this.#begun.challenge, token));
    const user = { username, key: secret?.key };
    return {
      reply: isBare ? Buffer.alloc(0) : nextToken({ state: STATE.COMPLETED, mic: this.#answer(mic, secret) }),
      user,
    };
  }

  async #check({ username, secretFor }: ReturnType<typeof claimIn>): Promise<{ username: string; secret?: Secret }> {
    if (username.length > MAX_NAME_LENGTH) throw new Refusal('LOGON_FAILURE');
    let secret: Secret | undefined;
    const proves = (password: string): boolean => {
      secret = secretFor(password);
      return secret !== undefined;
    };
    const answer = await this.#peer.ask('smb_login', { username, password: '' }, { proves });
    if (!answer.ok || answer.actions[0]?.type !== 'accept_login') throw new Refusal('LOGON_FAILURE');
    if (!secret && this.#peer.params.require_signing) throw new Refusal('ACCESS_DENIED');
    return { username, secret };
  }

  /** A client that signs its list of mechanisms wants ours in return. */
  #answer(mic: Buffer | undefined, secret: Secret | undefined): Buffer | undefined {
    if (!mic?.length || !secret || !this.#mechanisms) return undefined;
    if (!isSameProof(mic, firstSignature(secret, 'client-to-server', this.#mechanisms)))
      throw new Refusal('LOGON_FAILURE');
    return firstSignature(secret, 'server-to-client', this.#mechanisms);
  }
}
