import { randomBytes, randomInt } from 'node:crypto';
import { isSameSecret } from '../../../base/proofs.ts';
import { loginParams } from '../../../kit/login.ts';
import { overFrames } from '../../../kit/over-link.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { every, type Timer } from '../../../kit/station.ts';
import type { OutgoingFrame } from '../../../transport/raw.ts';
import { decode } from '../../../wire/layout.ts';
import { type Body, type Eap, FILTER, frameOf, md5Proof, RESEND_MS } from './frames.ts';
import { eapol } from './packets.ts';
import { events } from './vocabulary.ts';

const MAX_RESENDS = 3;
const CHALLENGE_BYTES = 16;
const WHO = { type: 'identity', value: '' } as const;

type Supplicant = Peer<typeof events>;

/** The authenticator's side of one supplicant's login. */
class Port {
  #peer: Supplicant;
  #mac: string;
  #send: (frame: OutgoingFrame) => void;
  /** The request whose response is awaited. While a handler is asked there is none, so repeats are dropped. */
  #request: Eap | undefined;
  #resends: Timer | undefined;
  #isAsking = false;
  #identity = '';
  #admitted: string | undefined;

  constructor(peer: Supplicant, mac: string, send: (frame: OutgoingFrame) => void, invitation: Eap) {
    this.#peer = peer;
    this.#mac = mac;
    this.#send = send;
    this.#request = invitation;
  }

  async hear(body: Body): Promise<void> {
    if (body.type === 'start' && !this.#isAsking) this.#ask(WHO, randomInt(256));
    if (body.type === 'logoff') await this.#logOff();
    const asked = this.#request?.method;
    if (body.type !== 'eap' || body.value.code !== 'response' || body.value.id !== this.#request?.id) return;
    const { id, method } = body.value;
    if (method?.type !== asked?.type && method?.type !== 'nak') return;
    this.#resends?.stop();
    [this.#request, this.#isAsking] = [undefined, true];
    try {
      if (method?.type === 'identity') await this.#identified(method.value, id);
      else if (method?.type === 'md5' && asked?.type === 'md5')
        await this.#proved(asked.value.value, method.value.value, id);
      else {
        this.#peer.warn('it will not do EAP-MD5, which is the only method here');
        this.#conclude(false, id);
      }
    } finally {
      this.#isAsking = false;
    }
  }

  async #identified(identity: string, id: number): Promise<void> {
    this.#identity = identity;
    const store = () => [{ type: 'send_eapol_challenge' } as const];
    const answer = await this.#peer.ask('eapol_identity_received', { identity, source_mac: this.#mac }, { store });
    const type = answer.ok ? answer.actions[0]?.type : undefined;
    if (type === 'send_eapol_failure') this.#conclude(false, id);
    if (type === 'send_eapol_challenge')
      this.#ask({ type: 'md5', value: { value: randomBytes(CHALLENGE_BYTES), name: '' } }, (id + 1) % 256);
  }

  async #proved(challenge: Buffer, proof: Buffer, id: number): Promise<void> {
    const proves = (password: string): boolean =>
      isSameSecret(md5Proof(id, password, challenge).toString('hex'), proof.toString('hex'));
    const answer = await this.#peer.ask('eapol_auth', { username: this.#identity, password: '' }, { proves });
    if (answer.ok) this.#conclude(answer.actions[0]?.type === 'accept_login', id);
  }

  async #logOff(): Promise<void> {
    const identity = this.#admitted;
    this.#resends?.stop();
    this.#admitted = this.#request = undefined;
    if (identity !== undefined) await this.#peer.ask('eapol_logoff', { identity, source_mac: this.#mac });
  }

  #conclude(isAdmitted: boolean, id: number): void {
    this.#admitted = isAdmitted ? this.#identity : undefined;
    this.#send(frameOf({ type: 'eap', value: { code: isAdmitted ? 'success' : 'failure', id } }, this.#mac));
  }

  #ask(method: Eap['method'], id: number): void {
    this.#request = { code: 'request', id, method };
    const frame = frameOf({ type: 'eap', value: this.#request }, this.#mac);
    let left = MAX_RESENDS;
    this.#resends?.stop();
    this.#resends = every(this.#peer, RESEND_MS, () => (left-- > 0 ? this.#send(frame) : this.#resends?.stop()));
    this.#send(frame);
  }
}

export default defineServer({
  onInterface: 'only',
  takesMac: true,
  params: loginParams,
  events,
  listeners: [
    overFrames(FILTER, (_own: Supplicant, socket) => {
      const ports = new WeakMap<Supplicant, Port>();
      // A supplicant that was there first has given up sending its start.
      const invitation: Eap = { code: 'request', id: randomInt(256), method: WHO };
      socket.send(frameOf({ type: 'eap', value: invitation }));
      return {
        hear(peer, { source, payload }, send) {
          const port = ports.get(peer) ?? new Port(peer, source, send, invitation);
          ports.set(peer, port);
          return port.hear(decode(eapol, payload).body);
        },
      };
    }),
  ],
  tryWith: () => 'wpa_supplicant -D wired -i eth0 -c wired.conf  # on another host of the link, with eap=MD5',
});
