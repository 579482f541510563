import { FieldError } from '../../../base/errors.ts';
import { withoutEmpty } from '../../../base/json.ts';
import { ApiClient, checkApiClient, withBearer } from '../../../kit/api-client.ts';
import { defineClient } from '../../../kit/client.ts';
import { preparation } from '../../../kit/preparation.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { Errands } from './errands.ts';
import { readKubeconfig } from './kubeconfig.ts';
import { actions, events, OWN_SERVER, params } from './steps.ts';

const access = preparation(async ({ kubeconfig, context }: ParamsOf<typeof params>) =>
  kubeconfig === undefined ? undefined : readKubeconfig(kubeconfig, context),
);

export default defineClient({
  port: 6443,
  replySecs: 60,
  params,
  checkParams: checkApiClient,
  preparation: access,
  address(written, given) {
    const server = written === OWN_SERVER ? access.of(given)?.server : written;
    if (!server)
      throw new FieldError(['remote_addr'], `"${OWN_SERVER}" needs startup_params.kubeconfig. No other is looked for`);
    return server;
  },
  events,
  actions,
  async connect(link) {
    const { target, signal, params: given } = link;
    const { tls, identity, authorization, server = '', namespace: usual = 'default' } = access.of(given) ?? {};
    const isSecure = target.port === 6443 || target.port === 443 || server.startsWith('https:');
    const default_headers = {
      ...(authorization && !given.bearer_token && { Authorization: authorization }),
      ...given.default_headers,
    };
    const settled = { tls_enabled: !target.scheme && isSecure, ...tls, ...withoutEmpty(given), default_headers };
    const api = new ApiClient(withBearer({ target, signal, params: settled }, given.bearer_token), identity);
    const namespace = given.namespace || usual;
    const errands = new Errands(link, api, namespace);
    await api.open();
    void link.report('kubernetes_connected', { server: api.urlOf(api.base), namespace });
    return { perform: (step) => errands.perform(step), close: () => api.close() };
  },
});
