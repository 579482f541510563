// PDUs (RFC 1157, RFC 3416).
import type { Variable } from '../../../stores/mib/variable.ts';
import { type BerReader, element, integer, sequence } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { readValue, readVariable, writeValue, writeVariable } from './variables.ts';

const FIRST_TAG = 0xa0;
const [OID_TAG, ADDRESS_TAG, TICKS_TAG] = [6, 0x40, 0x43];
export const MAX_VARIABLES = 2048;

/** In the order of their tags. */
const KINDS = [
  'GetRequest',
  'GetNextRequest',
  'Response',
  'SetRequest',
  'TrapV1',
  'GetBulkRequest',
  'Inform',
  'Trap',
  'Report',
] as const;

/** In the order of their numbers. The first six are those of version 1. */
export const ERRORS = [
  'noError',
  'tooBig',
  'noSuchName',
  'badValue',
  'readOnly',
  'genErr',
  'noAccess',
  'wrongType',
  'wrongLength',
  'wrongEncoding',
  'wrongValue',
  'noCreation',
  'inconsistentValue',
  'resourceUnavailable',
  'commitFailed',
  'undoFailed',
  'authorizationError',
  'notWritable',
  'inconsistentName',
] as const;
export type ErrorName = (typeof ERRORS)[number];

export interface TrapHeader {
  enterprise: string;
  agent_addr: string;
  generic_trap: number;
  specific_trap: number;
  uptime: number;
}

export interface Pdu {
  kind: (typeof KINDS)[number];
  id: number;
  /** In a GetBulkRequest these two are non-repeaters and max-repetitions. */
  status: number;
  index: number;
  variables: readonly Variable[];
  /** A TrapV1 has this in place of the three numbers. */
  trap?: TrapHeader;
}

export function readPdu(outer: BerReader): Pdu {
  const tag = outer.tag ?? 0;
  const kind = KINDS[tag - FIRST_TAG];
  if (!kind) throw new PeerFault(`a PDU has the unknown tag ${tag}`);
  const reader = outer.inside(tag);
  const trap = kind === 'TrapV1' && {
    enterprise: String(readValue(reader, OID_TAG).value),
    agent_addr: String(readValue(reader, ADDRESS_TAG).value),
    generic_trap: reader.integer(),
    specific_trap: reader.integer(),
    uptime: Number(readValue(reader, TICKS_TAG).value),
  };
  if (trap && (trap.generic_trap < 0 || trap.generic_trap > 6))
    throw new PeerFault('a trap has an unknown generic type');
  const [id, status, index] = trap ? [0, 0, 0] : [reader.integer(), reader.integer(), reader.integer()];
  const variables = reader.inside().all(readVariable);
  if (variables.length > MAX_VARIABLES) throw new PeerFault(`a PDU has over ${MAX_VARIABLES} variables`);
  return { kind, id, status, index, variables, ...(trap && { trap }) };
}

export function writePdu({ kind, id, status, index, variables, trap }: Pdu): Buffer {
  const header = trap
    ? [
        writeValue({ type: 'oid', value: trap.enterprise }),
        writeValue({ type: 'ipaddress', value: trap.agent_addr }),
        integer(trap.generic_trap),
        integer(trap.specific_trap),
        writeValue({ type: 'timeticks', value: trap.uptime }),
      ]
    : [integer(id), integer(status), integer(index)];
  return element(FIRST_TAG + KINDS.indexOf(kind), [...header, sequence(variables.map(writeVariable))]);
}

/** Whether its sender waits for a response. */
export function isConfirmed({ kind }: Pdu): boolean {
  return kind.endsWith('Request') || kind === 'Inform';
}

/** RFC 3584, 4.4. */
export function inVersion1(error: ErrorName): ErrorName {
  if (ERRORS.indexOf(error) <= ERRORS.indexOf('genErr')) return error;
  if (/^wrong|^inconsistentValue/.test(error)) return 'badValue';
  return /Failed$|^resource/.test(error) ? 'genErr' : 'noSuchName';
}
