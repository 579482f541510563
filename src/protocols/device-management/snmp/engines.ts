// The clocks of version 3, which keep a recorded message from being played again later (RFC 3414, 2.2).
import { randomBytes } from 'node:crypto';
import { type EngineTime, TIME_WINDOW_SECS } from './usm.ts';

/** The enterprise number for documentation, and the format of plain octets (RFC 3411, 5). */
const ID_PREFIX = '80007ed905';
const EPOCH_SECS = Date.UTC(2020, 0) / 1000;
const MAX_ENGINES = 1024;

const nowSecs = (): number => Math.floor(performance.now() / 1000);

/** Gives our own engine as it is at each call. Nothing is kept on disk, so the date stands in for the count of boots. */
export function ownEngine(id = ID_PREFIX + randomBytes(8).toString('hex')): () => EngineTime {
  const [engineId, started] = [Buffer.from(id, 'hex'), nowSecs()];
  const boots = Math.max(1, Math.floor(Date.now() / 1000) - EPOCH_SECS);
  return () => ({ engineId, boots, time: nowSecs() - started });
}

/** What is known of other engines' clocks, from their authentic messages. The one heard longest ago makes room. */
export class OtherEngines {
  #latest = new Map<string, EngineTime & { heard: number }>();

  now(engineId: Buffer): EngineTime {
    const known = this.#latest.get(engineId.toString('hex'));
    return {
      engineId,
      boots: known?.boots ?? 0,
      time: known ? Math.min(known.time + nowSecs() - known.heard, 2 ** 31 - 1) : 0,
    };
  }

  /** Takes note of a message's clock, and says whether it is in the window (3.2, 7b). */
  isTimely({ engineId, boots, time }: EngineTime): boolean {
    const key = engineId.toString('hex');
    const known = this.#latest.get(key);
    if (known && (boots < known.boots || (boots === known.boots && time <= known.time)))
      return boots === known.boots && time >= this.now(engineId).time - TIME_WINDOW_SECS;
    this.#latest.delete(key);
    this.#latest.set(key, { engineId: Buffer.from(engineId), boots, time, heard: nowSecs() });
    if (this.#latest.size > MAX_ENGINES) this.#latest.delete(String(this.#latest.keys().next().value));
    return true;
  }
}
