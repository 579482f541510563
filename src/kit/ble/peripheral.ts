// A GATT peripheral as a listener: it advertises, serves one central at a time, and advertises again.
import { messageOf } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { Turns } from '../../base/maybe-async.ts';
import { type Address, localAddress } from '../../transport/address.ts';
import type { Listening } from '../../transport/listening.ts';
import type { Answer, Peer, Session } from '../peer.ts';
import type { Host, ParamsOf } from '../server.ts';
import type { Action } from '../vocabulary.ts';
import { type Advertisement, advertisementOf, MAX_ADVERTISING_BYTES } from './advertising.ts';
import { isForClient } from './att.ts';
import { AttServer } from './att-server.ts';
import { type Identity, identityFor } from './bonds.ts';
import type { Controller } from './controller.ts';
import {
  type Attribute,
  attributesOf,
  basicServices,
  type Characteristic,
  type Service,
  service,
  standard,
} from './database.ts';
import { joined, le16 } from './fields.ts';
import { RANDOM_ADDRESS, statusText } from './hci.ts';
import { type AclLink, CHANNELS } from './link.ts';
import { type controllerParams, openController } from './params.ts';
import { Security } from './security.ts';
import { SERVICES } from './sig.ts';

const [CONNECTABLE, NOT_CONNECTABLE] = [0, 3];
const ALL_CHANNELS = 7;
const INTERVAL_UNIT_MS = 0.625;
/** Version 1.0 of product 0x0001 of pid.codes, which is kept for tests. HID hosts demand one. */
const PNP_ID = joined(2, le16(0x1209, 0x0001, 0x0100));

/** The central that is connected. */
export interface Central {
  peer: Peer;
  link: AclLink;
  gatt: AttServer<Central>;
}

/** What a profile's code can do. */
export interface Device {
  readonly central: Central | undefined;
  /** Sets a value, and sends it to the central if that has subscribed. */
  publish(characteristic: Characteristic<Central>, value: Buffer): void;
  /** Performs the actions of an answer that did not fail. */
  apply(answer: Answer): void;
  /** For a device with no services. Undefined is silence. */
  broadcast(data: Buffer | undefined): void;
}

/** What a profile does, for one run of its server. */
export interface Behaviour<A = Action> {
  services: Service<Central>[];
  /** Takes the server's pushes, whoever sends them. */
  perform?(action: A): void;
  started?(own: Peer): void;
  disconnected?(link: AclLink, own: Peer): unknown;
}

export type PeripheralParams = ParamsOf<typeof controllerParams> & {
  hci: string;
  device_name: string;
  advertising_interval_ms: number;
};

interface Blueprint {
  protocol: string;
  appearance: number;
  behaviour(device: Device): Behaviour;
}

function padded(data: Buffer): Buffer {
  return Buffer.concat([joined(data.length, data)], MAX_ADVERTISING_BYTES + 1);
}

export class Peripheral implements Device {
  central: Central | undefined;
  #host: Host;
  #params: PeripheralParams;
  #protocol: string;
  #behaviour: Behaviour;
  #table: Attribute<Central>[];
  #identity: Identity;
  #advertisement: Advertisement | undefined;
  #advertising = new Turns();
  #isStopping = false;
  #own!: Session;
  #controller!: Controller;

  constructor(host: Host, { protocol, appearance, behaviour }: Blueprint) {
    this.#host = host;
    this.#params = host.params as PeripheralParams;
    this.#protocol = protocol;
    this.#behaviour = behaviour(this);
    const { hci, address, device_name: name } = this.#params;
    const { services } = this.#behaviour;
    const uuids = services.map(({ uuid }) => uuid);
    const information = service<Central>(
      'device_information',
      standard('manufacturer_name', { value: Buffer.from('netget') }),
      standard('model_number', { value: Buffer.from(protocol) }),
      standard('pnp_id', { value: PNP_ID }),
    );
    const extra = uuids.includes(SERVICES.device_information.uuid) ? [] : [information];
    this.#table = attributesOf([...basicServices<Central>(name, appearance), ...services, ...extra]);
    this.#identity = identityFor([hci, protocol, this.#table.map(({ type, fixed }) => [type, fixed])], address);
    if (services.length > 0) this.#advertisement = advertisementOf(name, appearance, uuids);
  }

  /** The host of the address that it gives is the device's own. */
  async listen(): Promise<Listening> {
    const { hci } = this.#params;
    const own = this.#identity.address;
    const address: Address = { ...localAddress(`${hci} as ${own}`), host: own };
    this.#own = this.#host.own(address, { bytesRead: 0, bytesWritten: 0 });
    const listener = {
      connected: (link: AclLink) => this.#serve(link),
      connectionFailed: () => this.#advertiseSoon(),
      trouble: (error: unknown) => this.#own.fault(error),
      gone: (error: Error) => {
        this.#isStopping = true;
        this.#host.finish(error);
      },
    };
    this.#controller = await openController(hci, this.#params, own, listener, this.#own.signal);
    await this.#controller.start(async () => this.#advertising.take(() => this.#advertise()));
    this.#own.onPush((action) => this.#behaviour.perform?.(action));
    this.#behaviour.started?.(this.#own);
    const stop = (): Promise<void> => {
      this.#isStopping = true;
      return this.#controller.close(async () => this.#advertising.take(() => this.#advertise()));
    };
    return { address, stop };
  }

  publish(characteristic: Characteristic<Central>, value: Buffer): void {
    characteristic.value = value;
    if (this.central?.gatt.isSubscribed(characteristic)) void this.central.gatt.send(characteristic, [value]);
  }

  apply(answer: Answer): void {
    try {
      for (const action of answer.ok ? answer.actions : []) this.#behaviour.perform?.(action);
    } catch (error) {
      this.#host.warn(messageOf(error));
    }
  }

  broadcast(data: Buffer | undefined): void {
    this.#advertisement = data && { data };
    this.#advertiseSoon();
  }

  /** A round that is waiting will see the latest state, so no second one need wait. */
  #advertiseSoon(): void {
    if (this.#isStopping || this.#advertising.waiting > 1) return;
    const failed = (error: unknown): void => void (this.#isStopping || this.#host.finish(error as Error));
    void this.#advertising.take(() => this.#advertise().catch(failed));
  }

  async #advertise(): Promise<void> {
    const controller = this.#controller;
    // Some controllers refuse to stop what is not running.
    await controller.command('le_set_advertising_enable', 0).catch(() => controller.signal.throwIfAborted());
    if (!this.#advertisement || this.central || this.#isStopping) return;
    const { data, scanResponse } = this.#advertisement;
    const interval = Math.round(this.#params.advertising_interval_ms / INTERVAL_UNIT_MS);
    const kind = scanResponse ? CONNECTABLE : NOT_CONNECTABLE;
    const anyone = Buffer.alloc(7);
    const settings = joined(le16(interval, interval), kind, RANDOM_ADDRESS, anyone, ALL_CHANNELS, 0);
    await controller.command('le_set_advertising_parameters', settings);
    await controller.command('le_set_advertising_data', padded(data));
    if (scanResponse) await controller.command('le_set_scan_response_data', padded(scanResponse));
    await controller.command('le_set_advertising_enable', 1);
  }

  #serve(link: AclLink): void {
    if (this.central || this.#isStopping || link.isCentral) return void link.disconnect();
    const address = link.remote.text;
    const hangUp = (): void => void link.disconnect();
    const peer = this.#host.open(localAddress(address), hangUp, link.traffic, () => {});
    const trouble = (error: unknown): void => peer.fault(error);
    const tell = async (whom: Peer, event: string, fields?: Fields): Promise<void> =>
      this.apply(await whom.ask(`${this.#protocol}_${event}`, { address, ...fields }));
    const central = { peer, link } as Partial<Central> as Central;
    central.gatt = new AttServer(link, this.#table, central, trouble);
    this.central = central;
    link.channels.set(CHANNELS.att, (pdu) => isForClient(pdu.readUInt8()) || central.gatt.receive(pdu));
    new Security(link, this.#identity, {
      allows: () => this.#allowsPairing(peer, address),
      secured: (method, bond) => {
        if (bond) central.gatt.adopt(bond.subscriptions);
        void tell(peer, 'paired', { method });
      },
      failed: trouble,
    });
    peer.onPush((action) => this.#behaviour.perform?.(action));
    link.signal.addEventListener('abort', () => {
      this.central = undefined;
      peer.end();
      if (this.#isStopping || link.reason === undefined) return;
      void tell(this.#own, 'disconnected', { reason: statusText(link.reason) });
      this.#behaviour.disconnected?.(link, this.#own);
      this.#advertiseSoon();
    });
    void tell(peer, 'connected');
  }

  /** Only a handler that names the event is asked, so an instruction alone does not stand in the way of pairing. */
  async #allowsPairing(peer: Peer, address: string): Promise<boolean> {
    const event = `${this.#protocol}_pairing_requested`;
    const accept = (): Action[] => [{ type: 'accept_pairing' }];
    const answer = await peer.ask(event, { address }, peer.isHandled(event) ? {} : { remembered: accept });
    return answer.ok && answer.actions[0]?.type === 'accept_pairing';
  }
}
