import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, PYTHON } from './peers.ts';

async function rsyslog(host, actions) {
  const inputs = ['udp', 'tcp'].map((kind) => `module(load="im${kind}")\ninput(type="im${kind}" port="514")`);
  const folder = scratch({ 'rsyslog.conf': ['global(net.enableDNS="off")', ...inputs, ...actions, ''].join('\n') });
  const isUp = async () => /udp.*:514 .*tcp.*:514 /s.test(await host.output('ss', ['-Hlntu']));
  await host.daemon('rsyslogd', ['-n', '-iNONE', '-f', join(folder, 'rsyslog.conf')], isUp);
}

test('logger, Python and rsyslog send to the server', async () => {
  const { far } = await lab();
  const rig = testEngine();
  await rig.serve({ protocol: 'syslog', host: NEAR.ip, port: 514 });
  const heard = async (count, send) => {
    const before = rig.journal.length;
    await send();
    await until(() => rig.journal.length === before + count);
    return eventsOf(rig, 'syslog_message').slice(before);
  };
  const common = {
    facility: 'local3',
    severity: 'error',
    priority: 155,
    hostname: 'far',
    appname: 'shop',
    procid: '42',
    message: 'café closed',
  };
  const logger = (options, to = NEAR.ip) =>
    far.sh(`logger -n ${to} -P 514 -p local3.err -t shop --id=42 ${options} 'café closed'`);
  const modern = String.raw`--rfc5424=notq --msgid M1 --sd-id a@1 --sd-param 'x="q\"\]"' --sd-param 'y="1"'`;
  const structured = { format: 'rfc5424', msgid: 'M1', structured_data: { 'a@1': { x: 'q"]', y: '1' } } };
  for (const transport of ['-d', '-T', '-T --octet-count']) {
    expect(await heard(1, () => logger(`${transport} --rfc3164`))).toMatchObject([
      { ...common, format: 'rfc3164', source_ip: FAR.ip },
    ]);
    expect(await heard(1, () => logger(`${transport} ${modern}`))).toMatchObject([{ ...common, ...structured }]);
  }

  const script = `
import logging, logging.handlers, socket
for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
    logging.root.addHandler(logging.handlers.SysLogHandler(('${NEAR.ip}', 514), socktype=kind))
logging.warning('first'); logging.warning('second')`;
  const fromPython = await heard(4, () => far.output(PYTHON, ['-c', script]));
  expect(fromPython.map(({ severity, message }) => `${severity} ${message}`).sort()).toEqual(
    ['first', 'first', 'second', 'second'].map((text) => `warning ${text}`),
  );

  const ways = ['protocol="udp"', 'protocol="tcp"', 'protocol="tcp" TCP_Framing="octet-counted"'];
  const templates = ['RSYSLOG_TraditionalForwardFormat', 'RSYSLOG_ForwardFormat', 'RSYSLOG_SyslogProtocol23Format'];
  const forwards = ways.flatMap((way) =>
    templates.map(
      (template) =>
        `if $app-name == "shop" then action(type="omfwd" target="${NEAR.ip}" port="514" ${way} template="${template}")`,
    ),
  );
  await rsyslog(far, forwards);
  const relayed = await heard(9, () => logger(`-T ${modern}`, FAR.ip));
  const { message: _message, ...header } = common;
  expect(relayed).toMatchObject(Array(9).fill(header));
  expect(relayed.filter(({ msgid }) => msgid)).toMatchObject(Array(3).fill({ ...common, ...structured }));
});

test('rsyslog reads what the client sends, and what the server forwards', async () => {
  const { far } = await lab();
  const file = join(scratch(), 'heard');
  await rsyslog(far, [
    String.raw`template(name="fields" type="string" string="%inputname%|%pri-text%|%hostname%|%app-name%|%procid%|%msgid%|%structured-data%|%msg%\n")`,
    `if $app-name == "shop" then action(type="omfile" file="${file}" template="fields")`,
  ]);
  const lines = () => (existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : []);
  const capture = scratch();
  const rig = testEngine({ capture });
  const step = {
    type: 'send_syslog_message',
    facility: 'mail',
    severity: 'crit',
    hostname: 'here',
    app_name: 'shop',
    proc_id: '7',
  };
  const modern = { ...step, msg_id: 'M1', structured_data: { 'a@1': { x: 'q"]' } }, message: 'one\ntwo' };
  const read = String.raw`mail.crit|here|shop|7|M1|[a@1 x="q\"\]"]|one#012two`;
  const event_handlers = [
    rule(
      'syslog_message',
      undefined,
      { type: 'forward_syslog', target: FAR.ip },
      { type: 'forward_syslog', target: `tcp://${FAR.ip}` },
    ),
  ];
  const { port } = await rig.serve({ protocol: 'syslog', event_handlers, allow_targets: [`${FAR.ip}:514`] });
  for (const [remote_addr, startup_params, sent, wanted] of [
    [FAR.ip, {}, modern, [`imudp|${read}`]],
    [FAR.ip, { protocol: 'tcp' }, modern, [`imtcp|${read}`]],
    [`tcp://${FAR.ip}`, { framing: 'newline' }, modern, [`imtcp|${read}`]],
    [FAR.ip, { format: 'rfc3164' }, { ...step, message: 'old' }, ['imudp|mail.crit|here|shop|7|-|-| old']],
    [`127.0.0.1:${port}`, {}, modern, [`imtcp|${read}`, `imudp|${read}`]],
  ]) {
    const before = lines().length;
    await rig.connect({ protocol: 'syslog', remote_addr, startup_params, steps: [sent] });
    await until(() => lines().length === before + wanted.length);
    expect(lines().slice(before).sort()).toEqual(wanted);
  }
  await rig.engine.close();
  await dissect(capture, 'syslog && udp');
});
