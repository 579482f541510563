import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { type Logs, logsKind } from '../../../stores/topics/logs.ts';
import { formatAddress } from '../../../transport/address.ts';
import { caPath } from '../../../transport/ca-files.ts';
import { serve } from './conversation.ts';
import { toRecord } from './record.ts';
import { events, params, pushes, type Send } from './vocabulary.ts';

export default defineServer({
  port: 9092,
  params,
  checkParams: checkServerTls,
  events,
  pushes,
  broadcast: (action: Send, logs: Logs, { num_partitions }) =>
    logs.publish(action.topic, toRecord(action), num_partitions),
  store: logsKind,
  listeners: [overTcp(serve, { tls: 'at once' })],
  tryWith(address, { tls_enabled, cert_path, users }) {
    const [user] = Object.keys(users ?? {});
    const settings = [
      ...(user === undefined ? [] : ['sasl.mechanism=PLAIN', `sasl.username=${user}`, 'sasl.password=PASSWORD']),
      ...(tls_enabled ? [`ssl.ca.location=${cert_path ?? caPath()}`] : []),
    ];
    if (settings.length > 0)
      settings.push(`security.protocol=${user === undefined ? '' : 'SASL_'}${tls_enabled ? 'SSL' : 'PLAINTEXT'}`);
    return ['kcat', '-b', formatAddress(address), ...settings.flatMap((one) => ['-X', one]), '-L']
      .map(shellWord)
      .join(' ');
  },
});
