import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { loginGate } from '../../../kit/login.ts';
import type { Legacy } from '../../../kit/server.ts';
import { action, closeConnection, hidden, Invalid, notice, request } from '../../../kit/vocabulary.ts';
import { type Entry, entryOf, OPERATIONS } from '../../../stores/directory/entry.ts';
import { attributesFromJson } from '../../../stores/directory/format.ts';
import { dnText, parseDn } from '../../../stores/directory/names.ts';
import { DirectoryError, unlessRefused } from '../../../stores/directory/result.ts';
import { SCOPES } from './messages.ts';

const binary = z.strictObject({ data: z.string(), encoding: z.literal('base64') });
const oneValue = z.union([z.string(), z.number(), z.boolean(), binary], 'must be text, or {data, encoding: "base64"}');
export const givenValues = z.union([z.array(oneValue), oneValue], 'must be text, or a list of texts');
export const givenAttributes = z.record(z.string(), givenValues);
export const givenEntries = z.array(
  z.strictObject({ dn: z.string(), attributes: givenAttributes.default({}).meta({ model: 'required' }) }),
);
const heldValues = z.array(z.union([z.string(), binary]));
export const heldAttributes = z.record(z.string(), heldValues).describe('Each name has a list of values.');

/** Blames the field at `path` for what the directory refuses in `read`. */
export function blaming<T>(path: (string | number)[], read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof DirectoryError ? new Invalid(path, error.message) : error;
  }
}

export function entriesOf(entries: readonly { dn: string; attributes: Fields }[]): Entry[] {
  return entries.map(({ dn, attributes }, at) =>
    blaming(['entries', at], () => entryOf(parseDn(dn), attributesFromJson(attributes))),
  );
}

const resultCode = z.int().min(0).max(16_654);
const results = {
  send_ldap_result: action({
    about: 'Send a result code alone: 0 is success, 32 no such entry, 50 not allowed, 68 exists already.',
    fields: {
      result_code: resultCode.optional().meta({ model: 'required' }),
      message: z.string().optional(),
      matched_dn: hidden(z.string().optional()),
      success: hidden(z.boolean().optional().describe('With no result_code, true is 0 and false is 53.')),
    },
    check({ result_code, success }) {
      if (result_code === undefined && success === undefined) throw new Invalid(['result_code'], 'is required');
    },
  }),
  close_connection: { ...closeConnection, hidden: true },
};

const session = {
  message_id: hidden(z.int()),
  authenticated: z.boolean(),
  bind_dn: z.string().describe('Empty for an anonymous peer.'),
};
const anonymous = { message_id: 2, authenticated: false, bind_dn: '' };
const SAMPLE_DN = 'uid=name,dc=example,dc=test';
const dnField = z.string().describe('With no spaces around its commas, and in the case that the peer wrote.');
const tidy = (text: string): string => unlessRefused(() => dnText(parseDn(text))) ?? text;
const meaning = ({ message_id: _id, ...fields }: Fields): Fields => fields;

function aboutEntry<F extends z.ZodRawShape>(
  about: string,
  fields: F,
  example: z.input<z.ZodObject<F>>,
  unplanned = false,
) {
  const all = { dn: dnField, ...fields, ...session };
  return {
    ...request({
      about,
      fields: { dn: dnField, ...session },
      example: { dn: SAMPLE_DN, ...example, ...anonymous },
      answers: results,
      one: true,
      keys: ['dn', 'bind_dn'],
      normalize: { dn: tidy, bind_dn: tidy },
      meaning,
      unplanned,
      cue: /\badd(?!ress)|creat|modif|delet|remov|renam|mov|writ|chang|updat|read.?only/i,
    }),
    fields: all,
  };
}

export const events = {
  ldap_search: request({
    about: 'A peer searches the directory.',
    fields: {
      base_dn: dnField,
      scope: z.enum(SCOPES),
      filter: z.string().describe('As text, such as (uid=name).'),
      attributes: z.array(z.string()).describe('Those that it asks for. None means all.'),
      ...session,
    },
    example: { base_dn: 'dc=example,dc=test', scope: 'sub', filter: '(uid=name)', attributes: [], ...anonymous },
    answers: {
      send_ldap_entries: action({
        about: 'Give entries, with their objectClass. The peer gets those under its base that match its filter.',
        fields: {
          entries: givenEntries,
          result_code: hidden(resultCode.optional()),
          unfiltered: hidden(z.boolean().optional().describe('Send them all, whatever the base, scope and filter.')),
        },
        check: ({ entries }) => entriesOf(entries),
      }),
      ...results,
    },
    one: true,
    keys: ['base_dn', 'filter', 'bind_dn'],
    normalize: { base_dn: tidy, bind_dn: tidy },
    meaning,
  }),
  ldap_add: aboutEntry('A peer adds an entry.', { attributes: heldAttributes }, { attributes: { uid: ['name'] } }),
  ldap_modify: aboutEntry(
    'A peer changes attributes of an entry.',
    { changes: z.array(z.object({ operation: z.enum(OPERATIONS), attribute: z.string(), values: heldValues })) },
    { changes: [{ operation: 'replace', attribute: 'mail', values: ['name@example.test'] }] },
  ),
  ldap_delete: aboutEntry('A peer deletes an entry.', {}, {}),
  ldap_modify_dn: aboutEntry(
    'A peer renames or moves an entry.',
    { new_rdn: z.string(), delete_old_rdn: z.boolean(), new_superior: z.string().optional() },
    { new_rdn: 'uid=other', delete_old_rdn: true },
  ),
  ldap_compare: aboutEntry(
    'A peer asks whether an entry has a value. The result code 6 says yes, and 5 says no.',
    { attribute: z.string(), value: z.union([z.string(), binary]) },
    { attribute: 'uid', value: 'name' },
    true,
  ),
  ldap_bind: {
    ...loginGate,
    about: 'A peer logs in. An anonymous bind is no event.',
    fields: {
      username: z
        .string()
        .describe('The first value in the DN: name for uid=name,dc=test. Or what was sent, if that is no DN.'),
      password: z.string(),
      dn: z.string(),
      message_id: hidden(z.int()),
      version: hidden(z.int()),
      auth_type: hidden(z.literal('simple')),
      anonymous: hidden(z.boolean()),
    },
    example: {
      ...loginGate.example,
      dn: SAMPLE_DN,
      message_id: 1,
      version: 3,
      auth_type: 'simple' as const,
      anonymous: false,
    },
    answers: {
      ...loginGate.answers,
      ldap_bind_response: action({
        about: 'Let the user in or turn them away, with a message.',
        fields: { success: z.boolean(), message: z.string().optional() },
        hidden: true,
      }),
      close_connection: results.close_connection,
    },
    normalize: { dn: tidy },
    always: true,
  },
  ldap_unbind: notice({
    about: 'A peer says goodbye.',
    fields: { bind_dn: z.string() },
    example: { bind_dn: '' },
    answers: { close_connection: results.close_connection },
    unplanned: true,
  }),
};

export const legacy: Legacy = {
  ldap_search_response: (written) => ({ ...written, type: 'send_ldap_entries', unfiltered: true }),
  ...Object.fromEntries(
    ['add', 'modify', 'delete'].map((verb): [string, Legacy[string]] => [
      `ldap_${verb}_response`,
      (written) => ({ ...written, type: 'send_ldap_result' }),
    ]),
  ),
};
