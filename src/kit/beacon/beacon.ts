// LLDP, CDP and STP are one kind of protocol: a station says the same thing on a timer, and notes who else does.
import type { z } from 'zod';
import type { FrameSocket, OutgoingFrame } from '../../transport/raw.ts';
import type { Frame } from '../../wire/packets.ts';
import type { ParamsOf } from '../server.ts';

/** What one frame says of its sender. */
export interface Sighting<N> {
  /** It tells this neighbour from others. */
  key: string;
  /** How long it counts without being repeated. 0 is a farewell. */
  holdSecs: number;
  neighbor: N;
}

export interface Voice {
  socket: Pick<FrameSocket, 'mac' | 'interface'>;
  intervalSecs: number;
}

export interface Beacon<S extends z.ZodRawShape = z.ZodRawShape, N extends z.ZodRawShape = z.ZodRawShape> {
  /** Its events and actions are named after it. */
  name: string;
  /** The group that its frames go to. */
  group: string;
  frameType: number | 'llc';
  /** For 802.3 frames: the bytes that tell its own from others to the same group. */
  header?: Buffer;
  intervalSecs: { usual: number; most: number };
  advertisement: { about: string; fields: S; check?(said: ParamsOf<S>): unknown };
  neighbor: { fields: N; example: z.input<z.ZodObject<N>>; show(neighbor: ParamsOf<N>): string };
  /** The payload that says it. */
  build(said: ParamsOf<S>, voice: Voice): Buffer;
  /** The payload that takes it back, where the protocol has one. */
  farewell?(said: ParamsOf<S>, voice: Voice): Buffer;
  read(frame: Frame): Sighting<ParamsOf<N>> | undefined;
  /** A payload that a frame calls for at once. */
  reply?(frame: Frame, said: ParamsOf<S>, voice: Voice): Buffer | undefined;
  /** While this holds for a neighbour, we say nothing. */
  yieldsTo?(neighbor: ParamsOf<N>, said: ParamsOf<S>, voice: Voice): boolean;
  /** A command that shows us, on another host of the link. */
  tryWith: string;
}

export function defineBeacon<S extends z.ZodRawShape, N extends z.ZodRawShape>(beacon: Beacon<S, N>): Beacon {
  return beacon as unknown as Beacon;
}

export function carries({ group, header }: Beacon, { destination, payload }: Frame): boolean {
  return destination === group && (!header || header.equals(payload.subarray(0, header.length)));
}

export function frameOf({ group, frameType }: Beacon, payload: Buffer): OutgoingFrame {
  return { destination: group, etherType: frameType === 'llc' ? undefined : frameType, payload };
}
