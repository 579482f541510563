import { messageOf } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import type { Roster } from './roster.ts';
import type { World } from './world.ts';

const DEFAULT_WINDOW_SECS = 30;
const MAX_GATHERED = 20;
const MAX_ENTRY_LENGTH = 500;

interface Gathering {
  entries: string[];
  ending: AbortController;
  timer?: NodeJS.Timeout;
}

/** Debounces feedback on the leading edge: the first adjusts its instance at once, and the rest wait for a pause. */
export class Feedback {
  #roster: Roster;
  #world: World;
  #gatherings = new Map<number, Gathering>();

  constructor(roster: Roster, world: World) {
    this.#roster = roster;
    this.#world = world;
  }

  add(id: number, feedback: unknown): void {
    const instance = this.#roster.get(id);
    if (!instance || instance.closed) return;
    if (!instance.feedbackInstructions || !this.#world.model || instance.setup.action.model === false) {
      instance.warn('feedback was dropped, since it needs feedback_instructions and a model');
      return;
    }
    const entry = clip(JSON.stringify(feedback) ?? 'null', MAX_ENTRY_LENGTH);
    const gathering = this.#gatherings.get(id);
    if (gathering) gathering.entries = [...gathering.entries, entry].slice(-MAX_GATHERED);
    else void this.#adjust(id, { entries: [entry], ending: new AbortController() });
  }

  end(id: number): void {
    const gathering = this.#gatherings.get(id);
    clearTimeout(gathering?.timer);
    gathering?.ending.abort();
    this.#gatherings.delete(id);
  }

  async #adjust(id: number, gathering: Gathering): Promise<void> {
    const { signal } = gathering.ending;
    const entries = gathering.entries.splice(0);
    if (entries.length === 0) return this.end(id);
    this.#gatherings.set(id, gathering);
    try {
      await (await import('./adjustment.ts')).adjust(id, entries, this.#roster, this.#world, signal);
    } catch (error) {
      if (!signal.aborted) this.#roster.get(id)?.warn(`feedback changed nothing: ${messageOf(error)}`);
    }
    const windowMs = (this.#world.feedbackSecs ?? DEFAULT_WINDOW_SECS) * 1000;
    if (!signal.aborted) gathering.timer = setTimeout(() => void this.#adjust(id, gathering), windowMs);
  }
}
