import { z } from 'zod';
import { oneLine } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { attached } from '../../../kit/link-client.ts';
import { Expected, listenerFor, unaskedReports } from '../../../kit/packet-client.ts';
import { action } from '../../../kit/vocabulary.ts';
import { openFrames } from '../../../transport/raw.ts';
import { decode } from '../../../wire/layout.ts';
import type { Frame } from '../../../wire/packets.ts';
import { type Eap, FILTER, frameOf, md5Proof, RESEND_MS } from './frames.ts';
import { eapol, MD5 } from './packets.ts';

function responseTo({ id, method }: Eap, username: string, password: string): Eap['method'] {
  if (method?.type === 'identity') return { type: 'identity', value: username };
  if (method?.type === 'notification') return { type: 'notification', value: '' };
  if (method?.type !== 'md5') return { type: 'nak', value: [MD5] };
  return { type: 'md5', value: { value: md5Proof(id, password, method.value.value), name: '' } };
}

export default defineClient({
  onInterface: 'only',
  takesMac: true,
  replySecs: 30,
  params: { username: z.string().max(253).default('anonymous'), password: z.string().default('') },
  events: {
    eapol_connected: attached,
    eapol_result: heard({
      about: 'The authenticator has decided, now or in a later check of its own.',
      fields: { success: z.boolean(), authenticator_mac: z.string() },
      example: { success: true, authenticator_mac: '02:00:00:00:00:01' },
    }),
  },
  actions: {
    send_eapol_start: action({ about: 'Log in. A refusal fails the client.' }),
    send_eapol_logoff: action({ about: 'Log off.' }),
  },
  async connect(link) {
    const { username, password, reply_timeout_secs: secs } = link.params;
    const results = new Expected<{ success: boolean }>(link);
    const report = unaskedReports(link);
    let wantsIn = false;
    /** Of our last response. Only a result with its id is about us. */
    let answered: number | undefined;
    const listener = listenerFor(link, ({ source, payload }: Frame) => {
      const { body } = decode(eapol, payload);
      if (body.type !== 'eap' || !wantsIn) return;
      const { code, id } = body.value;
      if (code === 'request') {
        answered = id;
        const method = responseTo(body.value, username, password);
        socket.send(frameOf({ type: 'eap', value: { code: 'response', id, method } }));
      } else if ((code === 'success' || code === 'failure') && id === answered) {
        answered = undefined;
        const success = code === 'success';
        const printed = `${success ? 'Accepted' : 'Refused'} as ${oneLine(username)} by ${source}\n`;
        report('eapol_result', { success, authenticator_mac: source }, printed);
        results.offer({ success });
      }
    });
    const socket = await openFrames(link.target, FILTER, listener);

    async function logIn(): Promise<void> {
      [wantsIn, answered] = [true, undefined];
      const send = (): void => void (answered === undefined && socket.send(frameOf({ type: 'start', value: {} })));
      const result = await results.next(() => true, { ms: secs * 1000, send, resendMs: RESEND_MS });
      if (!result?.success) throw new Error(result ? 'the login was refused' : `no authenticator decided in ${secs} s`);
    }

    try {
      if (!link.hasSteps) await logIn();
    } catch (error) {
      socket.stop();
      throw error;
    }
    void link.report('eapol_connected', { interface: socket.interface.name, mac_address: socket.mac });
    return {
      async perform({ type }) {
        if (type === 'send_eapol_start') return logIn();
        wantsIn = false;
        socket.send(frameOf({ type: 'logoff', value: {} }));
      },
      close: socket.stop,
    };
  },
});
