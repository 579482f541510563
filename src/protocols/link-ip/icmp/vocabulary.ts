import { z } from 'zod';
import { ipv4Field, ipv4PrefixField } from '../../../kit/address-fields.ts';
import { bytesOf, encodingField } from '../../../kit/bytes.ts';
import { action, hidden, Invalid, notice, request } from '../../../kit/vocabulary.ts';
import { UNREACHABLE } from '../../../wire/packets.ts';

export const MAX_DATA_BYTES = 65_507;
export const ttlField = z.int().min(1).max(255).optional();

export const params = {
  ip_addresses: z
    .array(ipv4PrefixField)
    .max(256)
    .default([])
    .describe('Addresses or networks that it stands for, besides those that its rules name.'),
};

const source_ip = hidden(
  ipv4Field.optional().describe('The router that says so. The default is the address that was pinged.'),
);
const ends = { destination_ip: z.string(), source_ip: z.string() };
const example = { destination_ip: '192.0.2.77', source_ip: '192.0.2.2' };

export const answers = {
  send_icmp_echo_reply: action({
    about: 'Answer the ping.',
    fields: {
      ttl: ttlField.describe('The default is 64.'),
      data: hidden(z.string().optional().describe("In place of the request's own.")),
      encoding: hidden(encodingField),
    },
    check({ data = '', encoding }) {
      if (bytesOf({ data, encoding }).length > MAX_DATA_BYTES)
        throw new Invalid(['data'], `is over ${MAX_DATA_BYTES} bytes`);
    },
  }),
  send_icmp_unreachable: action({
    about: 'Say that the destination cannot be reached.',
    fields: {
      reason: z
        .enum(Object.keys(UNREACHABLE) as (keyof typeof UNREACHABLE)[])
        .optional()
        .describe('The default is host.'),
      mtu: hidden(z.int().min(68).max(65_535).optional().describe('For too_big.')),
      source_ip,
    },
  }),
  send_icmp_time_exceeded: action({ about: 'Say that its time to live ran out.', fields: { source_ip } }),
  ignore_icmp: action({ about: 'Send nothing, so that the ping is lost.', effect: 'silent' }),
};

export const events = {
  icmp_echo_request: request({
    about: 'A peer pings destination_ip.',
    fields: {
      ...ends,
      sequence: z.int(),
      ttl: z.int(),
      size: z.int().describe('Of its data, in bytes.'),
      identifier: hidden(z.int()),
      data: hidden(z.string()),
      encoding: hidden(z.literal('hex')),
    },
    example: { ...example, sequence: 1, ttl: 64, size: 2, identifier: 7, data: '0102', encoding: 'hex' },
    answers,
    one: true,
    keys: ['destination_ip', 'source_ip'],
    meaning: ({ destination_ip, source_ip: from, ttl, size }) => ({ destination_ip, source_ip: from, ttl, size }),
  }),
  icmp_message_received: notice({
    about: 'A message other than a ping has come for an address that the server stands for.',
    fields: { ...ends, icmp_type: z.string(), code: z.int() },
    example: { ...example, icmp_type: 'unreachable', code: 3 },
    answers: {},
    unplanned: true,
  }),
};
