// The table of protocols names real peers. Each must be run by an interop test of that protocol.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProtocol, PROTOCOLS } from '../../src/protocols/registry.ts';
import { ROOT, read } from './pages.ts';

/** What a test runs or imports, for a peer whose name is not that. */
const RUN_AS = {
  'the Linux kernel': 'lab far',
  'the Linux bridge': 'br0 stp_state',
  'Linux (usbipd and its gadgets)': 'bootVm usbipd usb_gadget',
  'Linux (usbip and usbhid)': 'bootVm usbip usbhid',
  'Linux (usbip and cdc-acm)': 'bootVm usbip cdc-acm',
  'Linux (usbip, usb-storage and vfat)': 'bootVm usbip usb-storage vfat',
  'Linux (usbip, libccid and opensc-tool)': 'bootVm usbip opensc-tool',
  'libfido2 on Linux (usbip and usbhid)': 'bootVm usbip fido2-cred',
  "librdkafka's mock cluster": 'test.mock.num.brokers',
  "Python's xmlrpc.client": 'xmlrpc.client',
  "Python's xmlrpc.server": 'xmlrpc.server',
  'MCP TypeScript SDK': 'modelcontextprotocol StreamableHTTPClientTransport StreamableHTTPServerTransport',
  "etcd (Go's TLS)": 'etcd --cert-file',
  'NFS-Ganesha': 'ganesha.nfsd',
  'OpenLDAP slapd': 'slapd',
  'ldap-utils': 'ldap -x -H',
  'httpx-sse': 'httpx_sse',
  'sse-starlette': 'sse_starlette',
  'jsonrpclib-pelix': 'jsonrpclib',
  'kafka-python': 'KafkaConsumer',
  'mosquitto-clients': 'mosquitto_pub mosquitto_sub',
  'paho-mqtt': 'paho.mqtt.client',
  'nats-py': 'asyncio nats.connect',
  'node-postgres': 'pg.Pool',
  'python-whois': 'NICClient',
  'python-zeroconf': 'zeroconf',
  'redis-py': 'redis.Redis',
  awscli: 'aws --endpoint-url',
  dnspython: 'dns.query',
  grpcio: 'python grpc.insecure_channel grpc.server',
  libmemcached: 'memccapable',
  ngtcp2: 'gtlsclient gtlsserver',
  PySocks: 'socks.socksocket',
  smbprotocol: 'smbclient.path',
};

/** Without comments and titles, which can name a program that is never run. */
const codeOf = (file) =>
  read(`test/interop/${file}`)
    .replace(/^\s*(?:\/\/|\/?\*|# ).*/gm, '')
    .replace(/\b(?:test|describe)\(\s*(['"`]).*?\1/g, '');

const files = readdirSync(join(ROOT, 'test/interop')).filter((name) => /\.(?:ts|py)$/.test(name));
const rigs = files.filter((name) => !name.endsWith('.test.ts') && name !== 'peers.ts' && name !== 'lab.ts');

function withItsRigs(file, seen = new Set()) {
  seen.add(file);
  const code = codeOf(file);
  return [code, ...rigs.flatMap((rig) => (code.includes(rig) && !seen.has(rig) ? withItsRigs(rig, seen) : []))].join(
    '\n',
  );
}

const suites = files
  .filter((name) => name.endsWith('.test.ts') && name !== 'manual.test.ts')
  .map((name) => withItsRigs(name));

function isRun(protocol, peer) {
  const { needsController, keywords } = findProtocol(protocol).entry;
  // Tests open a Bluetooth profile with a sentence.
  const said = needsController ? keywords.map((words) => words.replace(/^ble /, '')) : [];
  const opens = new RegExp([`['"]${protocol}['"]`, ...said].join('|'), 'i');
  const words = (RUN_AS[peer] ?? peer).match(/[\w.-]+/g).map((word) => new RegExp(`(?<![a-z])${word}(?![a-z])`, 'i'));
  return suites.some((code) => opens.test(code) && words.every((word) => word.test(code)));
}

test('each peer that a protocol names is run by an interop test of that protocol', async () => {
  const unproven = [];
  for (const { name, about } of PROTOCOLS) {
    const peers = Object.values((await about()).default.peers).flat();
    unproven.push(...peers.filter((peer) => !isRun(name, peer)).map((peer) => `${name}: ${peer}`));
  }
  expect(unproven).toEqual([]);
});

test("another protocol's peer is no evidence", () => {
  expect([isRun('mqtt', 'mosquitto'), isRun('finger', 'mosquitto')]).toEqual([true, false]);
});
