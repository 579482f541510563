import type { Packet } from 'mqtt-packet';
import { RunError } from '../../../base/errors.ts';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { servePipelined } from '../../../kit/pipelining.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { type Broker, brokerKind } from '../../../stores/topics/broker.ts';
import { caPath } from '../../../transport/ca-files.ts';
import type { Connection } from '../../../transport/connection.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { admit } from './admission.ts';
import { REASON, Violation } from './codec.ts';
import { Conversation, publishAction } from './conversation.ts';
import { Line } from './line.ts';
import { events, legacy, type MqttPeer, type Publish, params, pushes } from './vocabulary.ts';

const MAX_CONNECT_BYTES = 256 * 1024;

async function serve(peer: MqttPeer, stream: Connection): Promise<void> {
  const line = new Line(stream);
  const maxBytes = peer.params.max_packet_size;
  let conversation: Conversation | undefined;
  let hasSpoken = false;
  stream.owesWork = () => conversation?.will !== undefined;

  function hear(packet: Packet): MaybeAsync<unknown> {
    if (conversation || packet.cmd !== 'connect') return conversation?.hear(packet);
    return admit(peer, line, packet).then((admission) => {
      conversation = admission && new Conversation(peer, line, admission);
    });
  }

  try {
    // Replies go through the line as deliveries do, which keeps the two in order.
    await servePipelined(stream, line.outbox, {
      next(inbox) {
        const packet = line.codec.read(inbox, conversation ? maxBytes : Math.min(maxBytes, MAX_CONNECT_BYTES));
        if (!packet && hasSpoken) line.awaitClient();
        hasSpoken = packet !== undefined;
        return packet;
      },
      answer(packet) {
        const heard = hear(packet);
        if (!(heard instanceof Promise)) return '';
        line.holdKeepAlive();
        return heard.then(() => '');
      },
      complain(fault) {
        line.finish(
          fault instanceof Violation ? fault.reason : fault instanceof OverLimit ? REASON.tooLarge : REASON.malformed,
        );
        return '';
      },
      isFinished: () => line.isFinished,
    });
  } finally {
    line.end();
    stream.close();
    await conversation?.end();
  }
}

export default defineServer({
  port: ({ tls_enabled }) => (tls_enabled ? 8883 : 1883),
  params,
  checkParams: checkServerTls,
  timeouts: [30, 604_800],
  events,
  pushes,
  broadcast(action: Publish, broker: Broker) {
    if (!publishAction(broker, action)) throw new RunError('The store is full, so the message was not published.');
  },
  legacy,
  store: brokerKind,
  listeners: [overTcp(serve, { tls: 'at once' })],
  scheme: ({ tls_enabled }) => (tls_enabled ? 'mqtts' : 'mqtt'),
  tryWith({ host, port }, { tls_enabled, cert_path, users }) {
    const tls = tls_enabled ? ['--cafile', cert_path ?? caPath()] : [];
    const [user] = Object.keys(users ?? {});
    const login = user === undefined ? [] : ['-u', user, '-P', 'PASSWORD'];
    return ['mosquitto_sub', '-h', host, '-p', String(port), ...tls, ...login, '-v', '-t', '#']
      .map(shellWord)
      .join(' ');
  },
});
