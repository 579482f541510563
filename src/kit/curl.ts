import { shellWord } from '../base/text.ts';
import { type Address, formatAddress } from '../transport/address.ts';
import { caPath } from '../transport/ca-files.ts';
import { isHttps } from './over-http.ts';

/** A command for `tryWith`, which trusts the server's certificate. `path` is percent-encoded. */
export function curlCommand(
  address: Address,
  params: Parameters<typeof isHttps>[0],
  path: string,
  flags: readonly string[] = [],
): string {
  const trust = !isHttps(params) ? [] : params.cert_path ? ['-k'] : ['--cacert', caPath()];
  const url = `${isHttps(params) ? 'https' : 'http'}://${formatAddress(address)}${path}`;
  return ['curl', ...trust, ...flags, url].map(shellWord).join(' ');
}
