// BIRD and FRR, each on a host of its own with a link to this one, so that one test can try several set-ups at once.
import { join } from 'node:path';
import { expect } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { cable, host } from './lab.ts';
import { eventsOf } from './peers.ts';

export const announce = (prefix, more) => ({ type: 'announce_routes', prefixes: [prefix].flat(), ...more });
export const withdraw = (prefix) => ({ type: 'withdraw_routes', prefixes: [prefix].flat() });
export const wants = (...actions) => rule('routes_wanted', undefined, ...actions);
export const SHOW = { type: 'show_routes' };
export const manyPrefixes = (count, second) =>
  Array.from({ length: count }, (_, at) => `10.${second + (at >> 8)}.${at & 255}.0/24`);

/** Each look starts a program, so these are further apart than `until`'s. */
export function eventually(look, wanted) {
  const polled = expect.poll(look, { timeout: 45_000, interval: 200 });
  return typeof wanted === 'function' ? polled.toSatisfy(wanted) : polled.toMatch(wanted);
}

/** Runs each scene on a link of its own, all at once. Our end is 198.18.N.1, and the far one .2 on its eth0. */
export async function onLinks(...scenes) {
  const near = await host('near');
  const links = await Promise.all(
    scenes.map(async (_, at) => {
      const far = await host(`far${at}`);
      const end = (last) => ({
        ip: `198.18.${at}.${last}`,
        ip6: `2001:db8:${at + 1}::${last}`,
        mac: `02:00:00:00:0${at}:0${last}`,
      });
      const [us, them] = [
        { name: `eth${at}`, ...end(1) },
        { name: 'eth0', ...end(2) },
      ];
      await cable([near, us], [far, them]);
      return { near, far, us, them };
    }),
  );
  near.enter();
  const ends = await Promise.allSettled(scenes.map((scene, at) => scene(links[at])));
  for (const [at, { reason }] of ends.entries())
    if (reason) throw Object.assign(reason, { message: `link ${at}: ${reason.message}` });
  expect(await near.sh('ip route show; ip -6 route show')).not.toMatch(/^10\.|^2001:db8:[a-f]/m);
}

/** An engine that captures its traffic, and what its one router has heard. */
export function ourRouter(options) {
  const capture = scratch();
  const rig = testEngine({ capture, ...options });
  const learned = (prefix) =>
    eventsOf(rig, 'routes_learned')
      .flatMap(({ routes }) => routes)
      .findLast((route) => route.prefix === prefix);
  return {
    ...rig,
    capture,
    events: (name) => eventsOf(rig, name),
    learns: (prefix) => until(() => learned(prefix), 45_000),
    loses: (prefix) =>
      until(() => eventsOf(rig, 'routes_withdrawn').some(({ prefixes }) => prefixes.includes(prefix)), 45_000),
    warns: (text) => until(() => rig.lines.some((line) => line.startsWith('warn') && line.includes(text))),
    push: (action) => rig.apply({ type: 'broadcast', server_id: rig.engine.servers[0].id, action }),
    warnings: () => rig.lines.filter((line) => /^(warn|error)/.test(line) && !line.includes('other machines')),
  };
}

/** It has 10.2.0.0/24 in the protocol `s4`, with any `more`, and 2001:db8:b::/48 in `s6`. */
export async function bird({ far, them }, protocols, more = []) {
  const routes = ['10.2.0.0/24', ...more].map((prefix) => `route ${prefix} blackhole;`).join('\n');
  const config = `log stderr all; router id ${them.ip}; protocol device {}
    protocol static s4 { ipv4; ${routes} }
    protocol static s6 { ipv6; route 2001:db8:b::/48 blackhole; }
    ${protocols}`;
  const running = await far.daemon(
    'bird',
    ['-f', '-s', '/run/bird.ctl', '-c', join(scratch({ config }), 'config')],
    'Started',
  );
  const ask = async (command) => (await far.run('/usr/sbin/birdc', ['-s', '/run/bird.ctl', command])).stdout;
  return {
    ...running,
    ask,
    route: (prefix) => ask(`show route all ${prefix}`),
    stopAnnouncing: () => ask('disable s4'),
  };
}

/** It has 10.2.0.0/24 as a connected network. `zebra` must be there before the protocol's daemon. */
export async function frr({ far }, name, config) {
  await far.sh('install -d -o frr -g frr /run/frr; touch /run/frr/none; ip address add 10.2.0.1/24 dev lo');
  const isThere = (file) => async () => (await far.run('test', ['-S', `/run/frr/${file}`])).status === 0;
  const begin = (daemon, file) =>
    far.daemon(`/usr/lib/frr/${daemon}`, ['-P', '0', '-f', '/run/frr/none'], isThere(file));
  await begin('zebra', 'zserv.api');
  await begin(name, `${name}.vty`);
  const ask = async (...commands) =>
    (
      await far.run(
        'vtysh',
        commands.flatMap((one) => ['-c', one]),
      )
    ).stdout;
  expect(await ask('configure', ...config.split(/[\n;]\s*/))).not.toContain('%');
  return {
    ask,
    // The far kernel's table is FRR's choice, and much cheaper to read than vtysh.
    route: (prefix) => far.sh(`ip ${prefix.includes(':') ? '-6' : ''} route show ${prefix}`),
    stopAnnouncing: () => far.sh('ip address del 10.2.0.1/24 dev lo'),
  };
}

export const has = (peer, prefix, wanted = 'via') => eventually(() => peer.route(prefix), wanted);
export const lacks = (peer, prefix) =>
  eventually(
    () => peer.route(prefix),
    (text) => !text.includes(prefix),
  );

/** Stops our router while its link drops all that it sends, so that nobody hears its goodbye. */
export async function vanish({ near, us }, rig) {
  await near.sh(`tc qdisc add dev ${us.name} root pfifo limit 0`);
  await rig.engine.close();
  await near.sh(`tc qdisc del dev ${us.name} root`);
}
