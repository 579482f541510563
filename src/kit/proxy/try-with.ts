import { shellWord } from '../../base/text.ts';
import { formatAddress } from '../../transport/address.ts';
import type { ServerDefinition } from '../server.ts';

export function curlThrough(scheme: string): ServerDefinition['tryWith'] {
  return (address, { users }, { host = 'example.test', path = '/' }) => {
    const login = users ? ['-U', String(Object.keys(users)[0])] : [];
    const url = `${String(host).endsWith(':443') ? 'https' : 'http'}://${host}${encodeURI(String(path))}`;
    return ['curl', '-x', `${scheme}://${formatAddress(address)}`, ...login, url].map(shellWord).join(' ');
  };
}
