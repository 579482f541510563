import { after, type MaybeAsync } from '../../base/maybe-async.ts';
import type { Answer, Peer } from '../peer.ts';
import { keepAsking } from '../station.ts';
import type { Action } from '../vocabulary.ts';
import { MAX_NEIGHBORS, Router } from './router.ts';
import type { Neighbor } from './routes.ts';

const ASK_AGAIN_MS = 30_000;
const BYTES_A_ROUTE = 200;
const MAX_RULINGS = 4 * MAX_NEIGHBORS;

export type Verdict = 'accepted' | 'refused' | 'failed';

interface Ruling {
  /** A promise only until the first answer. After that, the last answer stands while a new one is awaited. */
  isAdmitted: MaybeAsync<boolean>;
  goodUntil: number;
  round: number;
}

/** A server's router, whose handlers decide. No timer of a state machine waits for them. */
export class ServedRouter extends Router {
  /** They are called when the handlers have changed. */
  readonly reviewers = new Set<() => void>();
  #own: Peer;
  #rulings = new Map<string, Ruling>();
  #round = 0;
  #wanted: MaybeAsync<Answer> | undefined;

  constructor(own: Peer, mostAnnounced: number) {
    super(own, { announced: mostAnnounced, learned: Number(own.params.max_routes) }, (event, fields) =>
      after(
        own.ask(event, fields, { bytes: BYTES_A_ROUTE * ('count' in fields ? Number(fields.count) : 1) }),
        (answer) => this.announced.perform(answer.ok ? answer.actions : []),
      ),
    );
    this.#own = own;
    own.onPush((action) => this.announced.perform([action]));
    const onChange = (askAgain: () => void): void =>
      own.onChange(() => {
        this.#round++;
        askAgain();
        for (const review of [...this.reviewers]) review();
      });
    const ask = (): MaybeAsync<Answer> => {
      this.#wanted = own.ask('routes_wanted', { reason: 'start' }, { store: () => [] });
      return this.#wanted;
    };
    keepAsking({ signal: own.signal, warn: this.warn, onChange }, ask, (actions = []) =>
      this.announced.restate(actions),
    );
  }

  /** A neighbour asks for our routes. Handlers answer afresh, and the model's last answer stands. False means silence. */
  reconsider(peer: Peer): MaybeAsync<boolean> {
    const round = this.#round;
    const remembered = (): MaybeAsync<readonly Action[] | undefined> =>
      after(this.#wanted, (last) => (last?.ok ? last.actions : undefined));
    return after(peer.ask('routes_wanted', { reason: 'request' }, { store: remembered, remembered }), (answer) => {
      if (answer.ok && round === this.#round) this.announced.restate(answer.actions);
      return answer.ok;
    });
  }

  judge(neighbor: Neighbor, asker: Peer = this.#own): MaybeAsync<Verdict> {
    return after(asker.ask('neighbor_heard', neighbor, { store: () => [{ type: 'accept_neighbor' }] }), (answer) => {
      if (!answer.ok) return 'failed';
      if (answer.actions.length === 0 || answer.actions.some(({ type }) => type === 'refuse_neighbor'))
        return 'refused';
      this.announced.perform(answer.actions);
      return 'accepted';
    });
  }

  override admits(neighbor: Neighbor): MaybeAsync<boolean> {
    const key = JSON.stringify(neighbor);
    const known = this.#rulings.get(key);
    if (!known && !this.#makeRoom()) return false;
    const ruling = known ?? { isAdmitted: false, goodUntil: 0, round: 0 };
    // The one that was heard last goes last, so that the quietest is forgotten first.
    this.#rulings.delete(key);
    this.#rulings.set(key, ruling);
    const round = this.#round;
    if (ruling.round === round && performance.now() < ruling.goodUntil) return ruling.isAdmitted;
    Object.assign(ruling, { round, goodUntil: Infinity });
    const decided = after(this.judge(neighbor), (verdict) => {
      if (ruling.round !== round) return false;
      if (verdict === 'failed') ruling.goodUntil = performance.now() + ASK_AGAIN_MS;
      ruling.isAdmitted = verdict === 'accepted';
      return ruling.isAdmitted;
    });
    if (!known) ruling.isAdmitted = decided;
    return ruling.isAdmitted;
  }

  hasRefused(neighbor: Neighbor): boolean {
    const ruling = this.#rulings.get(JSON.stringify(neighbor));
    return ruling?.isAdmitted === false && ruling.round === this.#round;
  }

  #makeRoom(): boolean {
    const settled = [...this.#rulings].filter(([, { isAdmitted }]) => !(isAdmitted instanceof Promise));
    if (this.#rulings.size - settled.length >= MAX_NEIGHBORS) {
      this.explain(`ignored a router: ${MAX_NEIGHBORS} wait for handlers to accept them`);
      return false;
    }
    if (settled.length >= MAX_RULINGS) this.#rulings.delete(String(settled[0]?.[0]));
    return true;
  }
}
