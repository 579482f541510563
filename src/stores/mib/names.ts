// The names of the system and interfaces groups (RFC 3418, RFC 2863), and of what their values point to.

const MIB = '1.3.6.1.2.1';
const MODULES = '1.3.6.1.6.3';

/** Each parent's children, numbered from 1. A dash is a number that is not in use. */
const CHILDREN: Record<string, string> = {
  '1.3.6.1': 'directory mgmt experimental private security snmpV2',
  [MIB]: 'system interfaces at ip icmp tcp udp egp - transmission snmp',
  [`${MIB}.1`]: 'sysDescr sysObjectID sysUpTime sysContact sysName sysLocation sysServices sysORLastChange sysORTable',
  [`${MIB}.1.9.1`]: 'sysORIndex sysORID sysORDescr sysORUpTime',
  [`${MIB}.2`]: 'ifNumber ifTable',
  [`${MIB}.2.2.1`]: `ifIndex ifDescr ifType ifMtu ifSpeed ifPhysAddress ifAdminStatus ifOperStatus ifLastChange
    ifInOctets ifInUcastPkts ifInNUcastPkts ifInDiscards ifInErrors ifInUnknownProtos ifOutOctets ifOutUcastPkts
    ifOutNUcastPkts ifOutDiscards ifOutErrors ifOutQLen ifSpecific`,
  [`${MIB}.31.1`]: 'ifXTable ifStackTable ifTestTable ifRcvAddressTable ifTableLastChange ifStackLastChange',
  [`${MIB}.31.1.1.1`]: `ifName ifInMulticastPkts ifInBroadcastPkts ifOutMulticastPkts ifOutBroadcastPkts ifHCInOctets
    ifHCInUcastPkts ifHCInMulticastPkts ifHCInBroadcastPkts ifHCOutOctets ifHCOutUcastPkts ifHCOutMulticastPkts
    ifHCOutBroadcastPkts ifLinkUpDownTrapEnable ifHighSpeed ifPromiscuousMode ifConnectorPresent ifAlias
    ifCounterDiscontinuityTime`,
  [`${MODULES}.1.1.4`]: 'snmpTrapOID - snmpTrapEnterprise',
  [`${MODULES}.1.1.5`]: 'coldStart warmStart linkDown linkUp authenticationFailure egpNeighborLoss',
};

const OTHERS = {
  ccitt: '0',
  zeroDotZero: '0.0',
  iso: '1',
  org: '1.3',
  dod: '1.3.6',
  internet: '1.3.6.1',
  'mib-2': MIB,
  sysUpTimeInstance: `${MIB}.1.3.0`,
  ifEntry: `${MIB}.2.2.1`,
  ifMIB: `${MIB}.31`,
  ipMIB: `${MIB}.48`,
  tcpMIB: `${MIB}.49`,
  udpMIB: `${MIB}.50`,
  notificationLogMIB: `${MIB}.92`,
  enterprises: '1.3.6.1.4.1',
  netSnmp: '1.3.6.1.4.1.8072',
  netSnmpAgentOIDs: '1.3.6.1.4.1.8072.3.2',
  snmpModules: MODULES,
  snmpMIB: `${MODULES}.1`,
  snmpFrameworkMIBCompliance: `${MODULES}.10.3.1.1`,
  snmpMPDCompliance: `${MODULES}.11.3.1.1`,
  snmpNotifyFullCompliance: `${MODULES}.13.3.1.3`,
  usmMIBCompliance: `${MODULES}.15.2.1.1`,
  vacmBasicGroup: `${MODULES}.16.2.2.1`,
};

/** By name in lower case. */
export const NAMED_OIDS = new Map(
  [
    ...Object.entries(OTHERS),
    ...Object.entries(CHILDREN).flatMap(([parent, names]) =>
      names.split(/\s+/).map((name, index) => [name, `${parent}.${index + 1}`] as const),
    ),
  ].map(([name, oid]) => [name.toLowerCase(), oid]),
);
