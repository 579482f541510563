import { defineClient } from '../../../kit/client.ts';
import { dnsClient, dnsDialogue } from '../../../kit/dns/asking.ts';
import { overDialled } from '../../../kit/dns/exchange.ts';
import { clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { connectTls } from '../../../transport/tls.ts';

export default defineClient({
  ...dnsClient,
  port: 853,
  params: clientTlsParams,
  async connect(link) {
    const options = { ...clientTls(link.params), alpn: ['dot'] };
    return dnsDialogue(
      link,
      overDialled((server, signal) => connectTls(server, options, signal)),
    );
  },
});
