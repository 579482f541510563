// A notification in the forms of version 1 and of the later ones (RFC 3584, 3).
import { EXAMPLE_ENTERPRISE, UPTIME } from '../../../stores/mib/store.ts';
import type { Variable } from '../../../stores/mib/variable.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { Pdu, TrapHeader } from './pdu.ts';
import { type TrapFields, variablesOf } from './vocabulary.ts';

const TRAP_OID = '1.3.6.1.6.3.1.1.4.1.0';
const STANDARD_TRAPS = '1.3.6.1.6.3.1.1.5';
const ENTERPRISE_SPECIFIC = 6;

type Identity = Pick<TrapHeader, 'enterprise' | 'generic_trap' | 'specific_trap'>;

function oidOf({ enterprise, generic_trap, specific_trap }: Identity): string {
  return generic_trap === ENTERPRISE_SPECIFIC
    ? `${enterprise}.0.${specific_trap >>> 0}`
    : `${STANDARD_TRAPS}.${generic_trap + 1}`;
}

function identityOf(oid: string, enterprise = EXAMPLE_ENTERPRISE): Identity {
  const [parent, last] = [oid.replace(/\.\d+$/, ''), Number(/\d+$/.exec(oid))];
  if (parent === STANDARD_TRAPS && last >= 1 && last <= ENTERPRISE_SPECIFIC)
    return { enterprise, generic_trap: last - 1, specific_trap: 0 };
  return { enterprise: parent.replace(/\.0$/, ''), generic_trap: ENTERPRISE_SPECIFIC, specific_trap: last };
}

export function trapPdu(fields: TrapFields, isVersion1: boolean, ownUptime: number): Omit<Pdu, 'id'> {
  const { enterprise = EXAMPLE_ENTERPRISE, specific_trap, agent_addr = '0.0.0.0' } = fields;
  const given = variablesOf(fields.variables);
  const [timeGiven, oidGiven] = [UPTIME, TRAP_OID].map(
    (oid) => given.find((one) => one.oid === oid && one.type === (oid === UPTIME ? 'timeticks' : 'oid'))?.value,
  );
  const others = given.filter(({ oid }) => oid !== UPTIME && oid !== TRAP_OID);
  const generic_trap = fields.generic_trap ?? (specific_trap === undefined ? 0 : ENTERPRISE_SPECIFIC);
  const trapOid = String(
    fields.trap_oid ?? oidGiven ?? oidOf({ enterprise, generic_trap, specific_trap: specific_trap ?? 0 }),
  );
  const uptime = Number(fields.uptime ?? timeGiven ?? ownUptime);
  if (isVersion1) {
    if (fields.inform || others.some(({ type }) => type === 'counter64'))
      throw new Error('version 1 has no informs and no counter64');
    const trap = { ...identityOf(trapOid, enterprise), agent_addr, uptime };
    return { kind: 'TrapV1', status: 0, index: 0, variables: others, trap };
  }
  const opening: Variable[] = [
    { oid: UPTIME, type: 'timeticks', value: uptime },
    { oid: TRAP_OID, type: 'oid', value: trapOid },
  ];
  return { kind: fields.inform ? 'Inform' : 'Trap', status: 0, index: 0, variables: [...opening, ...others] };
}

export function readTrap({
  trap,
  variables,
}: Pdu): Partial<TrapHeader> & { trap_oid: string; uptime: number; variables: Variable[] } {
  if (trap) return { ...trap, trap_oid: oidOf(trap), variables: [...variables] };
  const [time, name, ...others] = variables;
  if (time?.type !== 'timeticks' || name?.oid !== TRAP_OID || name.type !== 'oid')
    throw new PeerFault('a notification does not start with sysUpTime and snmpTrapOID');
  return { trap_oid: String(name.value), uptime: Number(time.value), variables: others };
}
