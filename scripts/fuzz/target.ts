import type { Dice } from './dice.ts';

export interface Case {
  /** What the parser is given, for the report. */
  input: string;
  /** Throws at a fault of ours. Refusing the input in an orderly way is none. */
  run(): unknown;
}

export interface Session {
  next(dice: Dice): Case;
  close?(): Promise<unknown>;
}

export interface Target {
  name: string;
  /** `folder` is the target's own, and is removed afterwards. */
  open(folder: string): Promise<Session>;
}

/** How the runtime words a programmer's slip, where a message is all that is left of the error. */
export const SLIP =
  /Cannot read propert|Cannot destructure|Cannot convert|Cannot mix BigInt|is not a function|is not iterable|Maximum call stack|Invalid (array|string) length|Invalid (count|time) value|cannot be converted to a BigInt|outside (of )?buffer bounds|is out of range\. It must be/;

export function showBytes(bytes: Buffer): string {
  const escaped = (byte: string): string => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`;
  return bytes.toString('latin1').replace(/[^ -[\]-~]/g, escaped);
}
