import type { Fields } from '../../../base/json.ts';
import { checkMailServer, curlFor, overMail } from '../../../kit/mail-server.ts';
import { defineServer } from '../../../kit/server.ts';
import { serverTlsParams, startTlsParams } from '../../../kit/tls-params.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { mailKind } from '../../../stores/mail/store.ts';
import { Session, type SmtpPeer, sessionParams } from './session.ts';
import { events } from './vocabulary.ts';

const alias = (name: string): string => `Another name for ${name}.`;
const netgetParams = {
  enable_tls: hidden(startTlsParams.tls_enabled.unwrap().optional().describe(alias('implicit_tls'))),
  tls_common_name: hidden(serverTlsParams.common_name.describe(alias('common_name'))),
  tls_san_dns_names: hidden(serverTlsParams.san_dns_names.describe(alias('san_dns_names'))),
  tls_validity_days: hidden(serverTlsParams.validity_days.unwrap().optional().describe(alias('validity_days'))),
  tls_organization: hidden(serverTlsParams.organization.describe(alias('organization'))),
  tls_organizational_unit: hidden(serverTlsParams.organizational_unit.describe(alias('organizational_unit'))),
};

function respelt<P extends Fields>(params: P): P {
  const given = Object.keys(netgetParams).filter((name) => params[name] !== undefined);
  const ours = given.map((name) => [name === 'enable_tls' ? 'implicit_tls' : name.slice('tls_'.length), params[name]]);
  return { ...params, ...Object.fromEntries(ours) };
}

const listen = overMail((peer: SmtpPeer, wire) => new Session(peer, wire).run(), {
  busy: '421 4.3.2 Too many connections\r\n',
  overLimit: (problem) => `500 5.5.2 Closing: ${problem}\r\n`,
});

export default defineServer({
  port: (params) => (respelt(params).implicit_tls ? 465 : 25),
  params: { ...sessionParams, ...netgetParams },
  checkParams: (params) => checkMailServer(respelt(params)),
  events,
  retired: {
    smtp_command:
      'Use smtp_message_received for a whole message, or smtp_sender_received and smtp_recipient_received for its addresses',
  },
  store: mailKind,
  listeners: [(address, host) => listen(address, { ...host, params: respelt(host.params) })],
  tryWith: (address, params) =>
    `printf 'Subject: Hi\\r\\n\\r\\nHello\\r\\n' | ${curlFor('smtp', address, respelt(params))} --mail-from a@example.test --mail-rcpt b@example.test -T -`,
});
