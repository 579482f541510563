import { FieldError } from '../../../base/errors.ts';
import type { Store, StoreKind } from '../../../stores/store.ts';
import { Keyring } from './keyring.ts';
import { noPin } from './pin.ts';

/** What a key keeps while it is unplugged. It is in memory alone, and nothing reads it out. */
export class KeyStore implements Store {
  readonly keyring = new Keyring();
  readonly pin = noPin();

  async fill(): Promise<void> {}

  async close(): Promise<void> {
    this.keyring.reset();
  }
}

function refuse(): never {
  throw new FieldError([], 'cannot be given: a security key makes its own credentials');
}

export const keyKind: StoreKind<KeyStore> = {
  name: 'credentials',
  holds: { noun: 'credential', endings: [], ofText: refuse, ofValue: refuse },
  isIncidental: true,
  create: () => new KeyStore(),
};
