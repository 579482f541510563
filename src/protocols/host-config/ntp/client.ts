import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { oneLine } from '../../../base/text.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { askOverUdp, eachAlone } from '../../../kit/one-exchange.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { MODE, ntpPacket } from './packets.ts';
import { type Timestamp, toMs, UNSET } from './timestamps.ts';

const BLANK = { stratum: 0, poll: 6, precision: 0, rootDelay: 0, rootDispersion: 0, referenceId: Buffer.alloc(4) };
const unixSecs = hidden(z.number().describe('Unix seconds.'));
const keyOf = ({ seconds, fraction }: Timestamp): string => `${seconds}.${fraction}`;
const toSecs = (ms: number): number => Math.round(ms * 1000) / 1e6;

export default defineClient({
  port: 123,
  replySecs: 5,
  events: {
    ntp_connected: connected,
    ntp_response_received: heard({
      about: 'The server told the time.',
      fields: {
        time: z.string(),
        offset_secs: z.number().describe('Above 0, the server is ahead of this host.'),
        delay_secs: z.number().describe('There and back.'),
        stratum: z.int(),
        leap_indicator: z.int().describe('3 means that the server is not synchronised.'),
        reference_id: hidden(z.string()),
        precision: hidden(z.int()),
        origin_timestamp: unixSecs,
        receive_timestamp: unixSecs,
        transmit_timestamp: unixSecs,
      },
      example: {
        time: '2030-01-01T12:00:00.000Z',
        offset_secs: 0,
        delay_secs: 0,
        stratum: 2,
        leap_indicator: 0,
        reference_id: '192.0.2.1',
        precision: -20,
        origin_timestamp: 1_893_499_200,
        receive_timestamp: 1_893_499_200,
        transmit_timestamp: 1_893_499_200,
      },
    }),
    ntp_kiss_of_death_received: heard({
      about: 'The server refused to tell the time.',
      fields: { code: z.string() },
      example: { code: 'RATE' },
    }),
  },
  actions: { query_time: action({ about: 'Ask for the time.' }) },
  legacy: { analyze_response: () => ({ type: 'wait_for_more' }) },
  obviousStep: () => ({ type: 'query_time' }),
  connect(link) {
    async function perform(): Promise<void> {
      // A random transmit time is one that a forger cannot guess. The true one stays here.
      const sentAt = new Map<string, number>();
      const request = (): Buffer => {
        const transmit = { seconds: randomInt(2 ** 32), fraction: randomInt(2 ** 32) };
        const head = { leap: 0, version: 4, mode: MODE.client };
        const bytes = ntpPacket.build({ ...BLANK, head, reference: UNSET, origin: UNSET, receive: UNSET, transmit });
        sentAt.set(keyOf(transmit), Date.now());
        return bytes;
      };
      let arrived = 0;
      const fits = (bytes: Buffer): boolean => {
        arrived = Date.now();
        const { head, origin, stratum, transmit } = decode(ntpPacket, bytes);
        if (head.mode !== MODE.server || !sentAt.has(keyOf(origin)))
          throw new PeerFault('it answers no request of ours');
        if (stratum > 0 && keyOf(transmit) === keyOf(UNSET)) throw new PeerFault('it holds no time');
        return true;
      };
      const reply = decode(ntpPacket, await askOverUdp(link, request, fits));
      const { stratum, referenceId, precision, head } = reply;
      const id = stratum > 1 ? referenceId.join('.') : oneLine(referenceId.toString('latin1').replaceAll('\0', ''));
      if (stratum === 0 && id) return link.report('ntp_kiss_of_death_received', { code: id }, `Kiss-o'-death: ${id}\n`);
      const [left, received, sent] = [
        Number(sentAt.get(keyOf(reply.origin))),
        toMs(reply.receive),
        toMs(reply.transmit),
      ];
      const fields = {
        time: new Date(Math.round(sent)).toISOString(),
        offset_secs: toSecs((received - left + sent - arrived) / 2),
        delay_secs: toSecs(Math.max(0, arrived - left - (sent - received))),
        stratum,
        leap_indicator: head.leap,
        reference_id: id,
        precision,
        origin_timestamp: toSecs(left),
        receive_timestamp: toSecs(received),
        transmit_timestamp: toSecs(sent),
      };
      const offset = `${fields.offset_secs < 0 ? '' : '+'}${fields.offset_secs.toFixed(3)}`;
      const state = head.leap === 3 || stratum === 0 || stratum > 15 ? 'not synchronised' : `stratum ${stratum}`;
      await link.report(
        'ntp_response_received',
        fields,
        `${fields.time} offset ${offset} s, delay ${fields.delay_secs.toFixed(3)} s, ${state}\n`,
      );
    }
    return eachAlone(link, 'ntp_connected', perform);
  },
});
