// The options blksize (RFC 2348), timeout and tsize (RFC 2349) and windowsize (RFC 7440).
import { PeerFault } from '../../../wire/fault.ts';
import type { Options } from './packets.ts';

export const BLOCK_BYTES = { least: 8, usual: 512, most: 65_464 } as const;
export const MAX_WINDOW = 64;
/** A longer burst overruns the receiver's socket buffer. */
const MAX_WINDOW_BYTES = 96 * 1024;

export interface Terms {
  blockBytes: number;
  window: number;
  resendMs: number;
  /** How long the other side may stay silent. */
  patienceMs: number;
}

export function numberIn(
  options: Options,
  name: string,
  least: number,
  most = Number.MAX_SAFE_INTEGER,
): number | undefined {
  const text = options.get(name) ?? '';
  return /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined;
}

/** What a server grants of a request's options. It leaves out those that it does not know or cannot read. */
export function grant(asked: Options, size: number | undefined): Options {
  const blksize = Math.min(numberIn(asked, 'blksize', BLOCK_BYTES.least) ?? 0, BLOCK_BYTES.most);
  const fitting = Math.floor(MAX_WINDOW_BYTES / (blksize || BLOCK_BYTES.usual));
  const windowsize = Math.min(numberIn(asked, 'windowsize', 1) ?? 0, MAX_WINDOW, fitting);
  // curl takes a tsize of 0 for an error.
  const granted = {
    blksize,
    windowsize,
    timeout: numberIn(asked, 'timeout', 1, 255),
    tsize: asked.has('tsize') && size,
  };
  return new Map(Object.entries(granted).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
}

/** A server may lower what was asked for, and may not raise it. */
export function sizesOf(granted: Options, asked: Options): Pick<Terms, 'blockBytes' | 'window'> {
  const sized = (name: string, least: number, usual: number): number => {
    const value = granted.has(name) ? numberIn(granted, name, least, Number(asked.get(name))) : usual;
    if (value === undefined) throw new PeerFault(`the server chose a ${name} that was not offered`);
    return value;
  };
  return { blockBytes: sized('blksize', BLOCK_BYTES.least, BLOCK_BYTES.usual), window: sized('windowsize', 1, 1) };
}
