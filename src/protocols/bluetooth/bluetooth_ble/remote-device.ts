// The device that the client is connected to, and the steps that concern it.
import { oneLine } from '../../../base/text.ts';
import { AttError, isAttError, isForClient, type Property, SUBSCRIPTIONS } from '../../../kit/ble/att.ts';
import { AttServer } from '../../../kit/ble/att-server.ts';
import type { Identity } from '../../../kit/ble/bonds.ts';
import { attributesOf, basicServices } from '../../../kit/ble/database.ts';
import { le16 } from '../../../kit/ble/fields.ts';
import { bytesOfValue, decoded, shownValue } from '../../../kit/ble/given-value.ts';
import { type AclLink, CHANNELS } from '../../../kit/ble/link.ts';
import { Security } from '../../../kit/ble/security.ts';
import { CHARACTERISTICS, knownCharacteristic, nameIn, SERVICES, uuidIn } from '../../../kit/ble/sig.ts';
import type { Link } from '../../../kit/client.ts';
import { Expected, unaskedReports } from '../../../kit/packet-client.ts';
import { type ActionOf, type FieldsOf, Invalid } from '../../../kit/vocabulary.ts';
import { AttClient, type RemoteCharacteristic } from './att-client.ts';
import type { actions, events } from './client-vocabulary.ts';

type Step = Exclude<ActionOf<typeof actions>, { type: 'scan' | 'connect' }>;
type Owner = Link<typeof events>;

const NEEDS: Record<string, Property[]> = {
  read: ['read'],
  write: ['write', 'write_without_response'],
  subscribe: ['notify', 'indicate'],
  unsubscribe: ['notify', 'indicate'],
};

const labelOf = ({ uuid }: RemoteCharacteristic): string => nameIn(CHARACTERISTICS, uuid);

export function pairsText(values: object): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');
}

function valueReport(
  from: RemoteCharacteristic,
  bytes: Buffer,
): [FieldsOf<typeof events.bluetooth_ble_value_read>, string] {
  const format = knownCharacteristic(from.uuid)?.format;
  const [characteristic, shown, parts] = [labelOf(from), shownValue(bytes, format), decoded(bytes, format)];
  const fields = { characteristic, ...shown, hex: bytes.toString('hex'), service: nameIn(SERVICES, from.service) };
  const text = parts ? pairsText(parts) : oneLine(shown.value.trimEnd());
  return [{ ...fields, ...(parts && { decoded: parts }) }, `${characteristic}: ${text}\n`];
}

export class RemoteDevice {
  readonly link: AclLink;
  #owner: Owner;
  #att: AttClient;
  #security: Security;
  #services: Awaited<ReturnType<AttClient['discover']>> = [];
  #arrivals: Expected<true>;
  /** Values that no wait has counted. */
  #uncounted = 0;

  constructor(owner: Owner, link: AclLink, identity: Identity, trouble: (error: unknown) => void) {
    this.#owner = owner;
    this.link = link;
    this.#arrivals = new Expected({ ...owner, signal: link.signal });
    const report = unaskedReports(owner);
    this.#att = new AttClient(link, owner.params.reply_timeout_secs, (handle, value) => {
      const from = this.#all.find((one) => one.handle === handle);
      if (!from) return;
      void report('bluetooth_ble_value_received', ...valueReport(from, value));
      this.#uncounted++;
      this.#arrivals.offer(true);
    });
    // A peripheral may be a client too, and would give up on a central that did not answer.
    const server = new AttServer(link, attributesOf(basicServices('netget', 0)), undefined, trouble);
    link.channels.set(CHANNELS.att, (pdu) => (isForClient(pdu.readUInt8()) ? this.#att : server).receive(pdu));
    this.#security = new Security(link, identity, {
      secured: (method) => void report('bluetooth_ble_paired', { method }),
      failed: trouble,
    });
  }

  get #all(): RemoteCharacteristic[] {
    return this.#services.flatMap(({ characteristics }) => characteristics);
  }

  async explore(): Promise<void> {
    await this.#att.exchangeMtu();
    this.#services = await this.#withPairing(() => this.#att.discover());
  }

  async perform(step: Step): Promise<void> {
    if (step.type === 'discover') return this.#list();
    if (step.type === 'wait_for_values') return this.#await(step.count);
    if (step.type === 'pair') return this.link.isEncrypted ? undefined : this.#security.pair();
    const one = this.#find(step.characteristic, NEEDS[step.type] ?? []);
    try {
      await this.#withPairing(() => this.#use(one, step));
    } catch (error) {
      if (error instanceof Invalid) throw new Error(`the value ${error.message}`);
      if (!(error instanceof AttError)) throw error;
      const fields = { characteristic: labelOf(one), error: error.message, code: error.code };
      await this.#owner.report('bluetooth_ble_error_received', fields, `${labelOf(one)}: refused, ${error.message}\n`);
    }
  }

  async #use(one: RemoteCharacteristic, step: Extract<Step, { characteristic: string }>): Promise<void> {
    if (step.type === 'read')
      return this.#owner.report('bluetooth_ble_value_read', ...valueReport(one, await this.#att.read(one.handle)));
    if (step.type === 'write') {
      const value = bytesOfValue(step, knownCharacteristic(one.uuid)?.format);
      const isCommand =
        step.without_response ??
        (!one.properties.includes('write') && one.properties.includes('write_without_response'));
      await (isCommand ? this.#att.writeWithoutResponse(one.handle, value) : this.#att.write(one.handle, value));
      return this.#owner.report('bluetooth_ble_value_written', { characteristic: labelOf(one) });
    }
    const handle = await this.#att.configurationOf(one);
    if (!handle) throw new Error(`${labelOf(one)} neither notifies nor indicates`);
    if (step.type === 'unsubscribe') return this.#att.write(handle, le16(0));
    this.#uncounted = 0;
    await this.#att.write(handle, le16(SUBSCRIPTIONS[one.properties.includes('notify') ? 'notify' : 'indicate']));
    await this.#await(step.count ?? 0);
  }

  async #withPairing<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (this.link.isEncrypted || !isAttError(error, 'insufficient_authentication', 'insufficient_encryption'))
        throw error;
      await this.#security.pair();
      return work();
    }
  }

  async #await(count: number): Promise<void> {
    const secs = this.#owner.params.reply_timeout_secs;
    while (this.#uncounted < count) {
      if (await this.#arrivals.next(() => true, { ms: secs * 1000 })) continue;
      this.link.signal.throwIfAborted();
      throw new Error(`no value came in ${secs} s`);
    }
    this.#uncounted -= count;
  }

  /** Of several with one UUID, the first that can do what is needed. */
  #find(written: string, needs: readonly Property[]): RemoteCharacteristic {
    const uuid = uuidIn(CHARACTERISTICS, written);
    const same = this.#all.filter((one) => one.uuid === uuid || `#${one.handle}` === written);
    const found = same.find(({ properties }) => needs.some((name) => properties.includes(name))) ?? same[0];
    if (found) return found;
    throw new Error(`the device has no "${written}". It has ${[...new Set(this.#all.map(labelOf))].join(', ')}`);
  }

  async #list(): Promise<void> {
    const services = this.#services.map(({ uuid, characteristics }) => ({
      service: nameIn(SERVICES, uuid),
      characteristics: characteristics.map((one) => ({
        characteristic: labelOf(one),
        handle: one.handle,
        properties: one.properties,
      })),
    }));
    const lines = services.flatMap(({ service, characteristics }) => [
      `${service}\n`,
      ...characteristics.map((one) => `  #${one.handle} ${one.characteristic}: ${one.properties.join(', ')}\n`),
    ]);
    await this.#owner.report('bluetooth_ble_services_found', { services }, lines.join(''));
  }
}
