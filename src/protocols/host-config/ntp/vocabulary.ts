import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { toBytes } from '../../../kit/bytes.ts';
import { offsetFields, skewOf } from '../../../kit/clock-offset.ts';
import { action, hidden, Invalid, request } from '../../../kit/vocabulary.ts';
import { writtenMs } from './timestamps.ts';

const moment = (about: string) =>
  hidden(
    z
      .union([z.number(), z.string()])
      .optional()
      .describe(`${about} Unix seconds up to 2039, NTP's seconds or all 64 bits, an ISO date, or "current_time".`),
  );
const exponent = hidden(z.int().min(-128).max(127).optional().describe('Seconds, as a power of two.'));
const span = hidden(z.number().min(0).max(65_535).optional().describe('In seconds.'));

export const answers = {
  send_ntp_time_response: action({
    about: 'Tell the time. offset is like "5 minutes fast", "2 hours slow" or "none".',
    fields: {
      ...offsetFields,
      stratum: z.int().min(0).max(16).optional().describe('1 is a reference clock, and 16 is not synchronised.'),
      leap_indicator: hidden(
        z.int().min(0).max(3).optional().describe('1 adds a second, 2 drops one, and 3 is not synchronised.'),
      ),
      poll: exponent,
      precision: exponent,
      root_delay: span,
      root_dispersion: span,
      reference_id: hidden(
        z
          .string()
          .refine((id) => isIPv4(id) || /^[ -~]{0,4}$/.test(id), 'must be an IPv4 address, or up to 4 ASCII characters')
          .optional(),
      ),
      reference_timestamp: moment('When the clock was last set.'),
      receive_timestamp: moment('In place of the time of arrival.'),
      transmit_timestamp: moment('In place of the time of sending.'),
      origin_timestamp: hidden(
        z.union([z.number(), z.string()]).optional().describe("Ignored: the request's own is sent back."),
      ),
    },
    check(step) {
      skewOf(step);
      for (const field of ['reference_timestamp', 'receive_timestamp', 'transmit_timestamp'] as const)
        writtenMs(step[field], field);
    },
  }),
  send_ntp_kiss_of_death: action({
    about: 'Refuse: DENY sends the client away, and RATE tells it to ask less often.',
    fields: { code: z.enum(['DENY', 'RATE', 'RSTR']) },
  }),
  ignore_request: action({ about: 'Send nothing.', effect: 'silent' }),
  send_ntp_response: action({
    about: 'Send a whole packet of your own.',
    fields: { data: z.string().describe('Hex.') },
    check({ data }) {
      const { length } = toBytes(data, 'hex');
      if (length < 48 || length > 512) throw new Invalid(['data'], 'must be 48 to 512 bytes');
    },
    hidden: true,
  }),
};

export const events = {
  ntp_request: request({
    about: 'A peer asks for the time.',
    fields: {
      client_ip: z.string(),
      current_time: hidden(z.int().describe('Unix seconds.')),
      client_transmit_timestamp: hidden(
        z.number().describe('All 64 bits, rounded. Many clients send a random number.'),
      ),
      client_transmit_unix: hidden(z.int()),
      client_version: hidden(z.int()),
      client_mode: hidden(z.int()),
      bytes_received: hidden(z.int()),
    },
    example: {
      client_ip: '127.0.0.1',
      current_time: 1_893_499_200,
      client_transmit_timestamp: 4_102_488_000 * 2 ** 32,
      client_transmit_unix: 1_893_499_200,
      client_version: 4,
      client_mode: 3,
      bytes_received: 48,
    },
    answers,
    one: true,
    keys: ['client_ip'],
    scripted: ['current_time'],
  }),
};
