// The requests that are events: each is asked, and the store does it when no handler answers.
import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import type { Answer, Missing, Peer } from '../../../kit/peer.ts';
import type { Action, ActionOf } from '../../../kit/vocabulary.ts';
import type { Update } from '../../../stores/directory/entry.ts';
import { compileFilter } from '../../../stores/directory/filter.ts';
import { attributesFromJson, attributesToJson, valueToJson } from '../../../stores/directory/format.ts';
import { attributeKey, type Dn, dnText, parseDn } from '../../../stores/directory/names.ts';
import { DirectoryError, RESULT, unlessRefused } from '../../../stores/directory/result.ts';
import type { Value } from '../../../stores/directory/values.ts';
import type { Access, LdapPeer } from './access.ts';
import { formatFilter } from './filter-codec.ts';
import type { Result, Search } from './messages.ts';
import { evaluate, type Found, searchStore, viewOf } from './search.ts';
import { entriesOf, type events, givenEntries } from './vocabulary.ts';

type Reply = ActionOf<(typeof events)['ldap_search']['answers']>;

/** A handler has closed the connection. */
export class Closed extends Error {}

export interface Asker {
  peer: LdapPeer;
  access: Access;
  message_id: number;
}

/** The one action of an answer. With none, the peer is told no more than that. */
export function actionOf(answer: Answer): Action {
  const [action] = answer.ok ? answer.actions : [];
  if (action?.type === 'close_connection') throw new Closed();
  if (action) return action;
  throw !answer.ok && answer.reason === 'overloaded'
    ? new DirectoryError('busy', 'Service overloaded')
    : new DirectoryError('unavailable', 'Service unavailable');
}

function resultOf({ result_code, success, message, matched_dn }: Reply & { type: 'send_ldap_result' }): Result {
  const code = success === false ? result_code || RESULT.unwillingToPerform : (result_code ?? RESULT.success);
  return { code, message, matchedDn: matched_dn };
}

/** `inStore` gives a result code, or throws a DirectoryError. */
async function ask(
  { peer, access, message_id }: Asker,
  event: keyof typeof events,
  fields: Fields,
  inStore: () => Promise<number> | number,
  missing?: () => Missing | undefined,
): Promise<Reply> {
  const store = async (): Promise<Action[]> => {
    try {
      return [{ type: 'send_ldap_result', result_code: await inStore() }];
    } catch (error) {
      if (!(error instanceof DirectoryError)) throw error;
      return [
        { type: 'send_ldap_result', result_code: error.code, message: error.message, matched_dn: error.matchedDn },
      ];
    }
  };
  const session = { message_id, authenticated: access.dn !== '', bind_dn: access.dn };
  return actionOf(await (peer as Peer).ask(event, { ...fields, ...session }, { store, missing })) as Reply;
}

function invention({ store }: Access, base: Dn, filter: string): Missing {
  return {
    what: `the LDAP entries at or under "${dnText(base)}" that match ${clip(filter, 500)}, each with its whole DN`,
    schema: z.object({ entries: givenEntries }),
    keep({ entries }) {
      for (const { dn, attributes } of entries as z.output<typeof givenEntries>)
        unlessRefused(() => store.keepInvention(parseDn(dn), attributesFromJson(attributes)));
    },
  };
}

export async function askSearch(asker: Asker, search: Search, base: Dn): Promise<Found> {
  const { peer, access } = asker;
  access.require('read');
  const { scope, attributes, sizeLimit } = search;
  const filter = formatFilter(search.filter);
  let found: Found | undefined;
  let misses = 0;
  const reply = await ask(
    asker,
    'ldap_search',
    { base_dn: dnText(base), scope, filter, attributes },
    async () => {
      found = await searchStore(search, base, peer.signal, access);
      return found.code;
    },
    () =>
      found?.entries.length || misses++ > 0 || !access.store.mayInvent(base)
        ? undefined
        : invention(access, base, filter),
  );
  if (reply.type !== 'send_ldap_entries') {
    const result = resultOf(reply as Reply & { type: 'send_ldap_result' });
    return { entries: [], ...found, code: result.code, result };
  }
  const entries = entriesOf(reply.entries);
  const isCut = sizeLimit > 0 && entries.length > sizeLimit;
  const chosen = reply.unfiltered
    ? {
        entries: isCut ? entries.slice(0, sizeLimit) : entries,
        code: isCut ? RESULT.sizeLimitExceeded : RESULT.success,
      }
    : await evaluate(search, base, entries, peer.signal);
  return { ...chosen, code: reply.result_code || chosen.code };
}

function describe(update: Update): [event: keyof typeof events, fields: Fields] {
  if (update.kind === 'delete') return ['ldap_delete', {}];
  if (update.kind === 'add') return ['ldap_add', { attributes: attributesToJson(update.attributes) }];
  if (update.kind === 'rename') {
    const superior = update.superior && { new_superior: dnText(update.superior) };
    return ['ldap_modify_dn', { new_rdn: dnText(update.rdn), delete_old_rdn: update.dropsOldRdn, ...superior }];
  }
  const changes = update.changes.map(({ operation, name, values }) => ({
    operation,
    attribute: name,
    values: values.map(valueToJson),
  }));
  return ['ldap_modify', { changes }];
}

async function askResult(...question: Parameters<typeof ask>): Promise<Result> {
  return resultOf((await ask(...question)) as Reply & { type: 'send_ldap_result' });
}

export function askUpdate(asker: Asker, update: Update): Promise<Result> {
  const { access } = asker;
  access.require('write');
  const [event, fields] = describe(update);
  return askResult(asker, event, { dn: dnText(update.dn), ...fields }, () => {
    access.store.apply(update);
    return RESULT.success;
  });
}

export function askCompare(asker: Asker, dn: Dn, name: string, value: Value): Promise<Result> {
  const { access } = asker;
  access.require('read');
  return askResult(asker, 'ldap_compare', { dn: dnText(dn), attribute: name, value: valueToJson(value) }, () => {
    const entry = viewOf(access, [attributeKey(name)])(access.store.tree.get(dn));
    if (!compileFilter({ kind: 'present', name })(entry))
      throw new DirectoryError('noSuchAttribute', `the entry has no ${clip(name, 64)}`);
    return compileFilter({ kind: '=', name, value })(entry) ? RESULT.compareTrue : RESULT.compareFalse;
  });
}
