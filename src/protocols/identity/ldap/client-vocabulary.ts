import { z } from 'zod';
import { connected, heard } from '../../../kit/client.ts';
import { type ActionOf, action, hidden } from '../../../kit/vocabulary.ts';
import { OPERATIONS, type Update } from '../../../stores/directory/entry.ts';
import { attributesFromJson, valuesFromJson } from '../../../stores/directory/format.ts';
import { type Dn, parseDn } from '../../../stores/directory/names.ts';
import { parseFilter } from './filter-codec.ts';
import { SCOPES } from './messages.ts';
import { blaming, givenAttributes, givenValues, heldAttributes } from './vocabulary.ts';

const result = { success: z.boolean(), result_code: z.int(), message: z.string() };
const succeeded = { success: true, result_code: 0, message: '' };

export const events = {
  ldap_connected: connected,
  ldap_bind_response: heard({ about: 'The server answered a bind.', fields: result, example: succeeded }),
  ldap_search_results: heard({
    about: 'A search has ended, with all its pages.',
    fields: { entries: z.array(z.object({ dn: z.string(), attributes: heldAttributes })), count: z.int(), ...result },
    example: { entries: [{ dn: 'uid=name,dc=test', attributes: { uid: ['name'] } }], count: 1, ...succeeded },
    keys: ['count', 'success'],
  }),
  ldap_modify_response: heard({
    about: 'The server answered an add, a modify, a delete or a modify_dn.',
    fields: { dn: z.string(), ...result },
    example: { dn: 'uid=name,dc=test', ...succeeded },
    keys: ['success', 'dn'],
  }),
  ldap_compare_response: heard({
    about: 'The server answered a compare.',
    fields: { matches: z.boolean(), ...result },
    example: { matches: true, ...succeeded, result_code: 6 },
  }),
  ldap_whoami_response: heard({
    about: 'The server said who the client is.',
    fields: { identity: z.string().describe('Such as dn:uid=name,dc=test. Empty when anonymous.'), ...result },
    example: { identity: '', ...succeeded },
  }),
};

const dnIn = (field: string, text: string): Dn => blaming([field], () => parseDn(text));
const dn = z.string();
const check = (step: { dn: string }): Dn => dnIn('dn', step.dn);
const limit = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

export const actions = {
  bind: action({ about: 'Log in. A refusal fails the client.', fields: { dn, password: z.string() } }),
  search: action({
    about: 'Search for entries.',
    fields: {
      base_dn: dn,
      filter: z.string().default('(objectClass=*)').meta({ model: 'required' }),
      attributes: z.array(z.string()).optional(),
      scope: z
        .enum([...SCOPES, 'onelevel', 'subtree'])
        .optional()
        .describe('The default is sub.'),
      size_limit: hidden(limit.optional()),
      page_size: hidden(limit.default(500).describe('0 asks for no paging.')),
    },
    check: ({ base_dn, filter }) => [dnIn('base_dn', base_dn), blaming(['filter'], () => parseFilter(filter))],
  }),
  add: action({ about: 'Add an entry.', fields: { dn, attributes: givenAttributes }, check }),
  modify: action({
    about: 'Change one attribute of an entry.',
    fields: {
      dn,
      operation: z.enum(OPERATIONS),
      attribute: z.string(),
      values: givenValues.default([]).meta({ model: 'required' }),
    },
    check,
  }),
  delete: action({ about: 'Delete an entry.', fields: { dn }, check }),
  modify_dn: action({
    about: 'Rename an entry, or move it under new_superior.',
    fields: { dn, new_rdn: dn, new_superior: dn.optional(), delete_old_rdn: hidden(z.boolean().default(true)) },
    check: (step) => [check(step), dnIn('new_rdn', step.new_rdn), dnIn('new_superior', step.new_superior ?? '')],
  }),
  compare: action({
    about: 'Ask whether an entry has a value.',
    fields: { dn, attribute: z.string(), value: z.string() },
    check,
  }),
  whoami: action({ about: 'Ask who the server takes the client for.' }),
};

export type Step = ActionOf<typeof actions>;

export function updateOf(step: Step & { type: 'add' | 'modify' | 'delete' | 'modify_dn' }): Update {
  const dn = parseDn(step.dn);
  if (step.type === 'delete') return { kind: 'delete', dn };
  if (step.type === 'add') return { kind: 'add', dn, attributes: attributesFromJson(step.attributes) };
  if (step.type === 'modify') {
    const { operation, attribute: name } = step;
    return { kind: 'modify', dn, changes: [{ operation, name, values: valuesFromJson(name, step.values) }] };
  }
  const superior = step.new_superior ? parseDn(step.new_superior) : undefined;
  return { kind: 'rename', dn, rdn: parseDn(step.new_rdn), dropsOldRdn: step.delete_old_rdn, superior };
}
