// Spoils replies on purpose, below every protocol. A connection that has had no fault pays nothing for this.
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { closeGently } from './connection.ts';
import type { Traffic } from './listening.ts';
import { interceptWrites } from './writes.ts';

const MIN_GARBAGE_BYTES = 32;
const STALL_CLOSE_MS = 600_000;

export interface Fault {
  delay_ms?: number;
  jitter_ms?: number;
  drop?: boolean;
  reset?: boolean;
  stall?: boolean;
  garbage?: boolean;
  close_after_bytes?: number;
  one_byte_writes?: boolean;
}

/** Applies a fault to the reply that is about to be written. */
export type Spoil = (fault: Fault, random: () => number) => void;

function garbage(length: number, random: () => number): Buffer {
  return Buffer.from(new Uint8Array(Math.max(length, MIN_GARBAGE_BYTES)).map(() => random() * 256));
}

function reset(stream: Duplex): void {
  // TLS has its TCP socket under it. A pipe or a socket file has no reset, and is only closed.
  const socket = (stream as { _parent?: Socket })._parent ?? (stream as Socket);
  if (socket.remotePort !== undefined && !socket.destroyed) socket.resetAndDestroy();
  else stream.destroy();
}

/** A datagram under a fault, or undefined if none goes. */
export function spoilDatagram(data: Buffer, fault: Fault, random: () => number): Buffer | undefined {
  if (fault.drop || fault.reset || fault.stall) return undefined;
  return (fault.garbage ? garbage(data.length, random) : data).subarray(0, fault.close_after_bytes);
}

interface Spoiling {
  fault: Fault;
  random: () => number;
  /** The fault ends with the reply, which is when the peer has said more. */
  heard: number;
  written: number;
}

const spoilings = new WeakMap<Duplex, { now?: Spoiling }>();

async function writeSpoilt(
  stream: Duplex,
  data: Buffer,
  spoiling: Spoiling,
  write: (data: Buffer) => Promise<void>,
): Promise<void> {
  const { fault, random } = spoiling;
  const { close_after_bytes: limit = Infinity } = fault;
  if (fault.drop || fault.stall) return;
  const bytes = (fault.garbage ? garbage(data.length, random) : data).subarray(
    0,
    Math.max(0, limit - spoiling.written),
  );
  spoiling.written += bytes.length;
  for (
    let at = 0, step = fault.one_byte_writes ? 1 : bytes.length;
    at < bytes.length && !stream.destroyed;
    at += step
  ) {
    await write(bytes.subarray(at, at + step));
    if (fault.one_byte_writes) await sleep(1);
  }
}

export function spoilStream(stream: Duplex, traffic: Readonly<Traffic>, fault: Fault, random: () => number): void {
  if (fault.reset) {
    reset(stream);
    return;
  }
  const state = spoilings.get(stream) ?? {};
  if (!state.now?.fault.stall) state.now = { fault, random, heard: traffic.bytesRead, written: 0 };
  if (spoilings.has(stream)) return;
  spoilings.set(stream, state);
  interceptWrites(stream, async (data, write) => {
    const spoiling = state.now;
    const isFinal = spoiling?.fault.stall || spoiling?.fault.close_after_bytes !== undefined;
    if (!spoiling || (traffic.bytesRead > spoiling.heard && !isFinal)) return write(data);
    await writeSpoilt(stream, data, spoiling, write);
    const limit = spoiling.fault.close_after_bytes;
    // A reply that is shorter than the limit is followed by the close too, once all of it has been written.
    if (limit !== undefined)
      setImmediate(
        () =>
          (spoiling.written >= limit || stream.writableLength === 0) && !stream.writableEnded && closeGently(stream),
      );
  });
  // A stalled reply is not followed by a close either, until the peer gives up.
  const end = stream._final?.bind(stream);
  stream._final = (done) => {
    if (!state.now?.fault.stall || stream.readableEnded) return end ? end(done) : done();
    const timer = setTimeout(() => stream.destroy(), STALL_CLOSE_MS).unref();
    stream.once('end', () => stream.destroy()).once('close', () => clearTimeout(timer));
  };
}
