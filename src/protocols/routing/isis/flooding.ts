// The database, and how it is kept the same as the neighbours' (ISO 10589 sections 7.3.15 to 7.3.17).
import { LinkState, MAX_RECORDS } from '../../../kit/routing/link-state.ts';
import { Paced } from '../../../kit/routing/pace.ts';
import type { Router } from '../../../kit/routing/router.ts';
import { inGroupsOf } from '../../../kit/routing/routes.ts';
import type { Circuit } from './circuit.ts';
import { bytesToSend, compare, entryNow, type Lsp, makeLsp, ownLsps } from './lsps.ts';
import { csnp, ENTRY_BYTES, type Entry, type Field, MAX_TLV_BYTES, psnp, SNP_HEADER_BYTES } from './packets.ts';
import { computeRoutes } from './routes.ts';

const [LOWEST_ID, HIGHEST_ID] = ['0'.repeat(16), 'f'.repeat(16)];
const LAST_SEQUENCE = 0xffff_ffff;
/** ZeroAgeLifetime. */
const KEEP_PURGE_MS = 60_000;
const [BURST, BURST_GAP_MS] = [16, 50];
const MAX_RETRANSMIT_SECS = 5;
const ENTRIES_A_FIELD = Math.floor(MAX_TLV_BYTES / ENTRY_BYTES);

function asFields(entries: readonly Entry[]): Field[] {
  return inGroupsOf(ENTRIES_A_FIELD, entries).map((value) => ({ type: 'entries', value }));
}

export class Flooding {
  readonly database: LinkState<Lsp>;
  #router: Router;
  #circuit: Circuit;
  /** When each LSP is next to be sent: the SRM flags. Point to point, one stays here until it is acknowledged. */
  #toSend = new Map<string, number>();
  /** What the next PSNP acknowledges or asks for: the SSN flags. */
  #toMention = new Map<string, Entry>();
  #sending: Paced;

  constructor(router: Router, circuit: Circuit) {
    this.#router = router;
    this.#circuit = circuit;
    this.#sending = new Paced(router, BURST_GAP_MS, () => this.send());
    this.database = new LinkState<Lsp>(router, {
      refreshMs: circuit.settings.refresh_interval_secs * 1000,
      wanted: () => ownLsps(circuit, router.announced.routes),
      isOursAndLive: ({ key, entry }) => entry.lifetime > 0 && key.startsWith(circuit.systemId),
      originate: (id, content, last) => this.#originate(id, content, last),
      retire: (one) => this.#purge(one),
      compute: () => computeRoutes(this.database.records.values(), circuit),
    });
  }

  get isIdle(): boolean {
    return this.#toSend.size + this.#toMention.size === 0;
  }

  /** With one circuit there is nowhere else to flood it to. */
  hearLsp(heard: Lsp): void {
    const { key, entry } = heard;
    const ours = this.database.records.get(key);
    const order = this.#order(entry, ours);
    if (order < 0) {
      this.#offer(key);
      return;
    }
    const isUnknownPurge = !ours && entry.lifetime === 0;
    if (order > 0 && !isUnknownPurge && !this.database.put(heard)) return;
    this.#toSend.delete(key);
    if (this.#circuit.isPointToPoint) this.#mention(entry);
    else this.#toMention.delete(key);
  }

  /** A complete list has the `range` of ids that it covers. */
  hearList(entries: readonly Entry[], range?: { first: string; last: string }): void {
    for (const entry of entries) {
      const ours = this.database.records.get(entry.id);
      const order = this.#order(entry, ours);
      if (order < 0) this.#offer(entry.id);
      else this.#toSend.delete(entry.id);
      // An entry that is older than theirs asks for theirs.
      if (order > 0 && (ours || (entry.lifetime > 0 && entry.sequence > 0))) this.#mention({ ...entry, sequence: 0 });
    }
    if (!range) return;
    const listed = new Set(entries.map(({ id }) => id));
    for (const [id, one] of this.database.records)
      if (id >= range.first && id <= range.last && !listed.has(id) && entryNow(one).lifetime > 0) this.#offer(id);
  }

  /** Sends CSNPs, whose ranges leave no gap. */
  describe(): void {
    const { systemId, types } = this.#circuit;
    const entries = [...this.database.records.values()].map(entryNow).sort((a, b) => (a.id < b.id ? -1 : 1));
    const groups = this.#inPdus(entries);
    let first = LOWEST_ID;
    for (const some of groups) {
      const last = some === groups.at(-1) ? HIGHEST_ID : String(some.at(-1)?.id);
      this.#circuit.send(
        csnp.build({ type: types.csnp, source: `${systemId}00`, first, last, fields: asFields(some) }),
      );
      first = (BigInt(`0x${last}`) + 1n).toString(16).padStart(LOWEST_ID.length, '0');
    }
  }

  /** It is called once a second. */
  age(): void {
    for (const one of [...this.database.records.values()]) {
      if (entryNow(one).lifetime > 0) this.database.refreshIfDue(one);
      else if (one.entry.lifetime > 0) this.#purge(one);
      else if (performance.now() - one.since > KEEP_PURGE_MS) {
        this.database.remove(one);
        if (one.entry.sequence === LAST_SEQUENCE) this.database.review();
      }
    }
    if (!this.isIdle) this.#sending.soon();
  }

  send(most = BURST): void {
    const circuit = this.#circuit;
    const now = performance.now();
    if (circuit.up.length === 0) for (const flags of [this.#toSend, this.#toMention]) flags.clear();
    const due = [...this.#toSend].filter(([, at]) => at <= now);
    const retransmitMs = Math.min(MAX_RETRANSMIT_SECS, 2 * circuit.settings.hello_interval_secs) * 1000;
    for (const [id] of due.slice(0, most)) {
      const one = this.database.records.get(id);
      if (one) circuit.send(bytesToSend(one));
      if (one && circuit.isPointToPoint) this.#toSend.set(id, now + retransmitMs);
      else this.#toSend.delete(id);
    }
    for (const some of this.#inPdus([...this.#toMention.values()]))
      circuit.send(psnp.build({ type: circuit.types.psnp, source: `${circuit.systemId}00`, fields: asFields(some) }));
    this.#toMention.clear();
    if (due.length > most) this.#sending.soon();
  }

  /** Another version of our own LSP under the same number is from an earlier run, and has to be overtaken. */
  #order(entry: Entry, ours: Lsp | undefined): number {
    if (!ours) return 1;
    const order = compare(entry, entryNow(ours));
    return ours.content && entry.sequence === ours.entry.sequence ? Math.abs(order) : order;
  }

  #inPdus(entries: readonly Entry[]): Entry[][] {
    const fields = Math.floor((this.#circuit.room - SNP_HEADER_BYTES) / (2 + ENTRIES_A_FIELD * ENTRY_BYTES));
    return inGroupsOf(Math.max(1, fields) * ENTRIES_A_FIELD, entries);
  }

  #offer(id: string): void {
    this.#toSend.set(id, 0);
    this.#toMention.delete(id);
    this.#sending.soon();
  }

  #mention(entry: Entry): void {
    if (this.#toMention.size < MAX_RECORDS) this.#toMention.set(entry.id, entry);
    this.#sending.soon();
  }

  #originate(id: string, content: Buffer, last: Lsp | undefined): void {
    if (last?.entry.sequence === LAST_SEQUENCE) {
      this.#router.explain('an LSP of ours has the last sequence number, and is purged before it starts again');
      if (last.entry.lifetime > 0) this.#purge(last);
      return;
    }
    this.database.put(makeLsp(this.#circuit, id, (last?.entry.sequence ?? 0) + 1, content));
    this.#offer(id);
  }

  #purge({ key, entry }: Lsp): void {
    this.database.put(makeLsp(this.#circuit, key, entry.sequence));
    this.#offer(key);
  }
}
