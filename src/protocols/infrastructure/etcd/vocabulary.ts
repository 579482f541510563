import { z } from 'zod';
import { describeBytes } from '../../../kit/bytes.ts';
import { statusField } from '../../../kit/grpc/wire.ts';
import { loginGate } from '../../../kit/login.ts';
import { textOrJson } from '../../../kit/text-or-json.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';
import { prefixSpan } from '../../../stores/revisions/keyspace.ts';
import { type Spanned, spanOf } from './api.ts';

const span = {
  key: z.string(),
  prefix: z.boolean().describe('It means every key that starts with this one.'),
  range_end: hidden(z.string().optional().describe('For a range: the first key that is past it.')),
};

export function describeSpan(spanned: Spanned): z.output<z.ZodObject<typeof span>> {
  const { key, end } = spanOf(spanned);
  const isAll = key === '\0' && end === '\0';
  return {
    key: isAll ? '' : Buffer.from(spanned.key).toString(),
    prefix: isAll || prefixSpan(key).end === end,
    range_end: end ? Buffer.from(spanned.rangeEnd).toString() : undefined,
  };
}

export const valueFields = {
  value: z.string().describe('As text when all of it is printable, and otherwise as hex.'),
  encoding: hidden(z.enum(['utf8', 'hex', 'base64'])),
};

export function describeValue(bytes: Uint8Array): z.output<z.ZodObject<typeof valueFields>> {
  const { data, encoding } = describeBytes(Buffer.from(bytes));
  return { value: data, encoding };
}

const send_etcd_error = action({
  about: 'Refuse it.',
  fields: {
    message: z.string(),
    code: hidden(statusField.refine((code) => code !== 'OK', 'must be an error').default('PERMISSION_DENIED')),
  },
});
const writeAnswers = { use_etcd_store: action({ about: 'Let the store do it.' }), send_etcd_error };

export const events = {
  etcd_get: request({
    about: 'A peer reads a key, or a range of keys.',
    fields: span,
    example: { key: 'name', prefix: false },
    answers: {
      send_etcd_value: action({
        about: 'Give a key and its value. With no key, it is the one that was asked for.',
        fields: { value: textOrJson, key: z.string().min(1).optional() },
        repeats: true,
      }),
      send_etcd_nothing: action({ about: 'Say that there is no such key.' }),
      send_etcd_error,
      use_etcd_store: { ...writeAnswers.use_etcd_store, hidden: true },
    },
    one: true,
    keys: ['key'],
  }),
  etcd_put: request({
    about: 'A peer writes a key, alone or in a transaction.',
    fields: { key: z.string(), ...valueFields, leased: hidden(z.boolean()) },
    example: { key: 'name', value: 'some text', encoding: 'utf8', leased: false },
    answers: writeAnswers,
    one: true,
    keys: ['key'],
  }),
  etcd_delete: request({
    about: 'A peer deletes a key or a range, alone or in a transaction.',
    fields: span,
    example: { key: 'name', prefix: false },
    answers: writeAnswers,
    one: true,
    keys: ['key'],
  }),
  etcd_login: { ...loginGate, about: 'A peer tries to log in. It must only with `users` or a handler for this event.' },
};
