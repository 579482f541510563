// The kubeconfig that a server writes for itself. It is removed when the server stops, and replaces no other file.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { dataFolder } from '../../../base/folders.ts';
import { isHttps } from '../../../kit/over-http.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { type Address, dialAddress, formatAddress } from '../../../transport/address.ts';
import { caPath } from '../../../transport/ca-files.ts';
import { cannotCreate, makeFile } from '../../../transport/made-file.ts';
import type { params } from './call.ts';

type Params = ParamsOf<typeof params>;

const NAME = 'netget';
/** In a restart, two listeners have one path for a moment. The file is that of the newer, while it lasts. */
const made = new Map<string, { texts: { text: string }[]; remove(): void }>();

export function kubeconfigPath(address: Address, { kubeconfig_path }: Params): string {
  const { host, port } = dialAddress(address);
  return resolve(kubeconfig_path ?? join(dataFolder(), 'kubeconfigs', `${host.replaceAll(':', '_')}-${port}`));
}

function textFor(address: Address, given: Params): string {
  const pem = isHttps(given) ? readFileSync(given.cert_path ?? caPath(), 'utf8') : '';
  // A certificate's file may hold its key too.
  const trusted = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.join('\n');
  const cluster = {
    server: `${isHttps(given) ? 'https' : 'http'}://${formatAddress(dialAddress(address))}`,
    'certificate-authority-data': trusted && btoa(`${trusted}\n`),
  };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': NAME,
    clusters: [{ name: NAME, cluster }],
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME, namespace: 'default' } }],
    // With no credential at all, kubectl asks for a name and a password.
    users: [{ name: NAME, user: { token: given.bearer_token ?? 'anyone' } }],
  };
  return `${JSON.stringify(config, undefined, 2)}\n`;
}

/** The result takes it away again. */
export function writeKubeconfig(address: Address, given: Params): () => void {
  const [path, mine] = [kubeconfigPath(address, given), { text: textFor(address, given) }];
  const create = (): void => {
    if (!given.kubeconfig_path) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      // We hold this port, so a file of its name is from a run that was killed.
      rmSync(path, { force: true });
    }
    writeFileSync(path, mine.text, { flag: 'wx', mode: 0o600 });
  };
  const file = made.get(path) ?? { texts: [], remove: makeFile(path, create) };
  const rewrite = ({ text }: typeof mine): void => {
    try {
      writeFileSync(path, text, { mode: 0o600 });
    } catch (error) {
      throw cannotCreate(path, error);
    }
  };
  if (file.texts.length > 0) rewrite(mine);
  file.texts.push(mine);
  made.set(path, file);
  return () => {
    file.texts = file.texts.filter((one) => one !== mine);
    const other = file.texts.at(-1);
    if (other) return rewrite(other);
    made.delete(path);
    file.remove();
  };
}
