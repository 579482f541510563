// Hosts that are network namespaces of the test's own, joined by veth pairs. None has a route out. It needs root.
import { closeSync, openSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import koffi from 'koffi';
import { expect, onTestFinished } from 'vitest';
import { run, start } from '../support/programs.ts';
import { until } from '../support/waiting.ts';
import { daemon, output } from './peers.ts';

export const NEAR = { ip: '192.0.2.1', ip6: '2001:db8::1', mac: '02:00:00:00:00:01' };
export const FAR = { ip: '192.0.2.2', ip6: '2001:db8::2', mac: '02:00:00:00:00:02' };

const CLONE_NEWNET = 0x40000000;
const [WARNING, SECURITY] = [0x600000, 0x0a000000];
const setns = koffi.load(null).func('int setns(int, int)');
const home = openSync('/proc/thread-self/ns/net', 'r');
let current = home;

// A daemon may write what it likes to /run, /var/lib and resolv.conf, since the host has its own.
const HOLD = `set -e; mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /var/lib; mount -t sysfs sysfs /sys
  touch /run/resolv.conf; [ ! -e /etc/resolv.conf ] || mount --bind /run/resolv.conf /etc/resolv.conf
  echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad; ip link set lo up; hostname "$0"; echo ready >&2; exec cat`;

/** Sockets and programs that this thread makes from now on belong to that namespace. */
function enter(namespace) {
  if (setns(namespace, CLONE_NEWNET) !== 0) throw new Error(`Cannot enter a namespace (errno ${koffi.errno()}).`);
  current = namespace;
}

export async function host(name) {
  if (process.getuid() !== 0) throw new Error('The tests in network namespaces need root.');
  const { child } = await daemon('unshare', ['--mount', '--net', '--uts', 'sh', '-c', HOLD, name], 'ready');
  const namespace = openSync(`/proc/${child.pid}/ns/net`, 'r');
  onTestFinished(() => {
    if (current === namespace) enter(home);
    closeSync(namespace);
  });
  const there = (launch) => (command, args, last) =>
    launch('nsenter', ['-t', String(child.pid), '-m', '-n', '-u', `--wd=${process.cwd()}`, command, ...args], last);
  return {
    pid: child.pid,
    run: there(run),
    start: there(start),
    output: there(output),
    daemon: there(daemon),
    /** Runs a line of shell, fails the test unless it succeeds, and gives what it prints. */
    sh: (line) => there(output)('sh', ['-ec', line]),
    enter: () => enter(namespace),
    /** Has an engine of this process open something on this host. */
    async inside(work) {
      const before = current;
      enter(namespace);
      try {
        return await work();
      } finally {
        enter(before);
      }
    },
  };
}

/** Joins two hosts. Each end is `{ name, mac, ip, ip6 }`, and needs only its name. */
export async function cable([one, oneEnd], [other, otherEnd]) {
  await one.sh(`ip link add ${oneEnd.name} type veth peer name ${otherEnd.name} netns ${other.pid}`);
  const setUp = ({ name, mac, ip, ip6 }) =>
    [
      mac && `ip link set ${name} address ${mac}`,
      ip && `ip address add ${ip}/24 dev ${name}`,
      ip6 && `ip address add ${ip6}/64 dev ${name} nodad`,
      `ip link set ${name} up`,
    ]
      .filter(Boolean)
      .join('\n');
  await Promise.all([one.sh(setUp(oneEnd)), other.sh(setUp(otherEnd))]);
  const isUp = async (at, { name }) => (await at.sh(`cat /sys/class/net/${name}/operstate`)) === 'up\n';
  await until(async () => (await isUp(one, oneEnd)) && isUp(other, otherEnd));
}

/**
 * Two hosts, each with an eth0 on the same link. Until the test ends this process is on `near`, with its engines and its
 * stand-in models, so call this first. `far: { ip: undefined }` leaves that host with no address.
 */
export async function lab(ends = {}) {
  const [near, far] = await Promise.all([host('near'), host('far')]);
  await cable([near, { name: 'eth0', ...NEAR, ...ends.near }], [far, { name: 'eth0', ...FAR, ...ends.far }]);
  near.enter();
  return { near, far };
}

/**
 * Has tshark read the captures in `folder`, whose engine must be closed. No packet that `ours` picks may be malformed or
 * draw a warning, other than that its protocol is weak. It gives the values of `fields` for each of those packets.
 */
export async function dissect(folder, ours, ...fields) {
  const rows = [];
  for (const file of readdirSync(folder)) {
    const wanted = ['frame.protocols', '_ws.expert.severity', '_ws.expert.group', '_ws.expert.message', ...fields];
    const args = ['-n', '-r', join(folder, file), '-Y', ours, '-T', 'fields', ...wanted.flatMap((one) => ['-e', one])];
    const lines = (await output('tshark', args)).split('\n').filter(Boolean);
    rows.push(...lines.map((line) => line.split('\t')));
  }
  // Every message of multicast DNS has the id 0, so tshark takes each for a repeat of the first.
  const excused = (layers, messages) => Number(layers.endsWith(':mdns') && /DNS \w+ retransmission/.test(messages));
  const isMarked = ([layers, severities, groups, messages]) =>
    layers.includes('malformed') ||
    severities.split(',').filter((one, at) => Number(one) >= WARNING && Number(groups.split(',')[at]) !== SECURITY)
      .length > excused(layers, messages);
  expect(rows.filter(isMarked)).toEqual([]);
  expect(rows.length, `packets that match ${ours}`).toBeGreaterThan(0);
  return rows.map((row) => row.slice(4));
}
