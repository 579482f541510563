// One request's questions to the answer chain. Handlers supply values, and the order of a walk is kept here.
import { isDeepStrictEqual } from 'node:util';
import { isInvented, type Peer } from '../../../kit/peer.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import { compareOids, parseOid } from '../../../stores/mib/oid.ts';
import type { MibStore } from '../../../stores/mib/store.ts';
import { isAbsent, isSameType, type Variable } from '../../../stores/mib/variable.ts';
import type { Call, Params } from './access.ts';
import type { ErrorName } from './pdu.ts';
import { writeValue } from './variables.ts';
import { type events, type Reply, type SendTrap, variablesOf } from './vocabulary.ts';

const EVENT = 'snmp_request';
/** A model never runs out of things to invent, so a walk ends after this many of its answers. */
const MAX_MODEL_CALLS = 32;
const MAX_WALKS = 128;
/** OIDs in a row that turn out to have no value. */
const MAX_SKIPPED = 4096;

export type Agent = Peer<typeof events, Params, MibStore>;
type Asked = FieldsOf<(typeof events)[typeof EVENT]>;

/** It ends a request with an error about `oid`, or with no reply when it has no status. */
export class Refused extends Error {
  readonly status: ErrorName | undefined;
  readonly oid: string | undefined;

  constructor(status?: ErrorName, oid?: string) {
    super(status);
    this.status = status;
    this.oid = oid;
  }
}

interface Values {
  variables: Variable[];
  by: string | undefined;
  isInvented: boolean;
}

/** What the model has given beyond the OID that a walk has reached. */
interface Walk {
  ahead: Variable[];
  calls: number;
}

const walks = new WeakMap<Agent, Map<string, Walk>>();

const giving = (...variables: (Variable | undefined)[]): Reply[] => [
  { type: 'send_snmp_response', variables: variables.filter(Boolean) } as Reply,
];

export class Inquiry {
  #peer: Agent;
  #call: Call;
  #sendTrap: (trap: SendTrap) => void;

  constructor(peer: Agent, call: Call, sendTrap: (trap: SendTrap) => void) {
    this.#peer = peer;
    this.#call = call;
    this.#sendTrap = sendTrap;
  }

  /** Those of the OIDs that have a value. */
  async get(oids: readonly string[]): Promise<Map<string, Variable>> {
    const { store, inventsMisses } = this.#peer;
    const found = new Map<string, Variable>();
    const groups = this.#groupsOf([...new Set(oids)], (oid) => inventsMisses && Boolean(store.get(oid)));
    for (const group of groups) {
      const held = group.map((oid) => store.get(oid));
      const values = await this.#ask(this.#fields('GetRequest', group), {
        store: () => (inventsMisses && !held.every(Boolean) ? undefined : giving(...held)),
        remembered: () => (group.every((oid) => store.written(oid)) ? giving(...held) : undefined),
      });
      const wanted = values.variables.filter(({ oid }) => group.includes(oid));
      for (const one of wanted) found.set(one.oid, one);
      if (values.isInvented && inventsMisses) store.set(wanted);
      // A handler may have answered for the first alone, as one with a template does.
      if (values.by !== 'store' && !values.isInvented)
        groups.push(...group.slice(1).flatMap((oid) => (found.has(oid) ? [] : [[oid]])));
    }
    return found;
  }

  /** The variable with the least OID after this one, from the handlers, the store or the OIDs that rules name. */
  async next(start: string): Promise<Variable | undefined> {
    for (let [oid, skipped] = [start, 0]; skipped < MAX_SKIPPED; skipped++) {
      const step = await this.#step(oid);
      if (!step || this.isVisible(step)) return step;
      oid = step.oid;
    }
    throw new Refused('genErr', start);
  }

  /** Version 1 has no counter64 (RFC 3584, 4.2.2.1). */
  isVisible(variable: Variable): boolean {
    return !isAbsent(variable) && !(variable.type === 'counter64' && this.#call.who.version === 'v1');
  }

  /** Nothing is written unless all of it is accepted. */
  async set(variables: readonly Variable[]): Promise<void> {
    const { store } = this.#peer;
    const odd = variables.find(({ value }) => value === null);
    if (odd) throw new Refused('wrongType', odd.oid);
    for (const group of this.#groupsOf([...new Set(variables.map(({ oid }) => oid))])) {
      const wanted = variables.filter(({ oid }) => group.includes(oid));
      const fromStore = (): Reply[] => {
        const wrong = wanted.find((one) => !isSameType(one, store.get(one.oid) ?? { ...one, type: 'null' }));
        if (!wrong) return giving(...wanted);
        const error_status = store.get(wrong.oid) ? 'wrongType' : 'noCreation';
        return [{ type: 'send_snmp_error', error_status, error_index: group.indexOf(wrong.oid) + 1 }];
      };
      const values = await this.#ask({ ...this.#fields('SetRequest', group), variables: wanted }, { store: fromStore });
      // A rule that gives an OID a value of its own has not taken the new one.
      const isFixed = (one: Variable): boolean =>
        values.variables.some(
          (given) => given.oid === one.oid && !isDeepStrictEqual(writeValue(given), writeValue(one)),
        );
      const fixed = values.by === 'store' ? undefined : wanted.find(isFixed);
      if (fixed) throw new Refused('notWritable', fixed.oid);
    }
    if (!store.set(variables)) throw new Refused('resourceUnavailable', variables[0]?.oid);
  }

  async #step(oid: string): Promise<Variable | undefined> {
    const peer = this.#peer;
    const mine = walks.get(peer) ?? new Map<string, Walk>();
    const walk = mine.get(oid) ?? { ahead: [], calls: 0 };
    const isAfter = (other: string): boolean => compareOids(other, oid) > 0;
    const isModelSpared = walk.ahead.length > 0 || walk.calls >= MAX_MODEL_CALLS;
    const values = await this.#ask(this.#fields(this.#call.pdu.kind, [oid]), {
      store: () => giving(peer.store.after(oid)),
      remembered: () => (isModelSpared ? giving(...walk.ahead) : undefined),
    });
    const offered = values.variables.filter((one) => isAfter(one.oid)).sort((a, b) => compareOids(a.oid, b.oid));
    const named = peer.namedInRules(EVENT, 'oid').filter((one) => parseOid(one) === one && isAfter(one));
    const least = [...named, ...offered.slice(0, 1).map((one) => one.oid)].sort(compareOids)[0];
    // A step is asked for again when its reply was cut or lost. The values are then fresh, and the count goes on.
    walk.ahead = [];
    if (least === undefined) return undefined;
    if (values.isInvented || walk.calls > 0) {
      const ahead = offered.filter((one) => one.oid !== least);
      const calls =
        values.isInvented && offered.length === 0 ? MAX_MODEL_CALLS : walk.calls + Number(values.isInvented);
      mine.delete(least);
      walks.set(peer, mine.set(least, { ahead, calls }));
      if (mine.size > MAX_WALKS) mine.delete(String(mine.keys().next().value));
    }
    const isRuled =
      named.includes(least) ||
      (values.by === 'store' && walk.calls === 0 && peer.foresee(EVENT, this.#fields('GetRequest', [least])));
    return isRuled
      ? ((await this.get([least])).get(least) ?? { oid: least, type: 'noSuchObject', value: null })
      : offered[0];
  }

  /** An OID that a rule singles out is asked about alone, and the others together. */
  #groupsOf(oids: readonly string[], isApart: (oid: string) => boolean = () => false): string[][] {
    const alone = new Set(
      oids.filter(
        (oid) =>
          isApart(oid) ||
          this.#peer.rulesAbout(EVENT, 'oid', oid).length + this.#peer.rulesAbout(EVENT, 'oids', [oid]).length > 0,
      ),
    );
    return [...[...alone].map((oid) => [oid]), oids.filter((oid) => !alone.has(oid))].filter(
      ({ length }) => length > 0,
    );
  }

  #fields(request_type: string, oids: string[]): Asked {
    const { who, pdu } = this.#call;
    const oid = request_type === 'GetRequest' || request_type === 'SetRequest' ? oids[0] : undefined;
    return { request_type, oids, ...(oid && { oid }), request_id: pdu.id, ...who, client_ip: this.#peer.remote.host };
  }

  async #ask(
    fields: Asked,
    options: { store(): Reply[] | undefined; remembered?(): Reply[] | undefined },
  ): Promise<Values> {
    const { oids, request_type } = fields;
    const isSet = request_type === 'SetRequest';
    const answer = await this.#peer.ask(EVENT, fields, options);
    if (!answer.ok) throw new Refused('genErr', oids[0]);
    const variables: Variable[] = [];
    for (const reply of answer.actions) if (reply.type === 'send_trap') this.#sendTrap(reply);
    const replies = answer.actions.filter((reply) => reply.type !== 'send_trap');
    if (replies.length === 0) throw new Refused();
    for (const reply of replies) {
      if (reply.type === 'ignore_request') throw new Refused();
      if (reply.type === 'send_snmp_response') variables.push(...variablesOf(reply.variables));
      // Each version has its own way to say that there is no such OID, which the caller picks.
      else if (isSet || reply.error_status !== 'noSuchName')
        throw new Refused(reply.error_status, oids[(reply.error_index ?? 1) - 1] ?? oids[0]);
    }
    const invented = isInvented(answer);
    const current = (one: Variable): Variable => (invented && !isSet && this.#peer.store.written(one.oid)) || one;
    return {
      variables: variables.filter(({ type }) => type !== 'null').map(current),
      by: answer.by,
      isInvented: invented,
    };
  }
}
