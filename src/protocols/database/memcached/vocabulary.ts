import { z } from 'zod';
import { encodingField, toBytes } from '../../../kit/bytes.ts';
import { type ActionOf, action, closeConnection, hidden, request } from '../../../kit/vocabulary.ts';

const answers = {
  memcached_value: action({
    about: 'Reply to get with a value, or to incr and decr with the new number.',
    fields: {
      value: z.string(),
      encoding: hidden(encodingField),
      flags: hidden(z.int().min(0).max(0xffff_ffff).optional()),
    },
    check: ({ value, encoding }) => toBytes(value, encoding, 'value'),
  }),
  memcached_not_found: action({ about: 'Reply that there is no such key.' }),
  memcached_status: action({
    about: 'Reply to a command that changes something.',
    fields: { status: z.enum(['STORED', 'NOT_STORED', 'EXISTS', 'DELETED', 'TOUCHED', 'OK']) },
  }),
  memcached_stats: action({ about: 'Reply to stats.', fields: { stats: z.record(z.string(), z.string()) } }),
  memcached_error: action({ about: 'Fail the command.', fields: { message: z.string() } }),
  close_connection: closeConnection,
};
export type Answering = ActionOf<typeof answers>;

export const events = {
  memcached_command: request({
    about:
      'A peer sent a command. A get of several keys is an event for each, and a rule for get answers gets, gat and gats too.',
    fields: {
      command: z.string().describe('The command line.'),
      name: hidden(z.string().describe('Its first word.')),
      key: hidden(z.string().optional()),
      value: z
        .string()
        .optional()
        .describe('What is to be stored: as text when all of it is printable, and otherwise as hex.'),
      encoding: hidden(encodingField),
      flags: hidden(z.int().optional()),
      exptime: hidden(z.int().optional()),
    },
    example: { command: 'get alpha', name: 'get', key: 'alpha' },
    answers,
    one: true,
    keys: ['name', 'key'],
    normalize: { name: (name) => name.toLowerCase() },
  }),
};
