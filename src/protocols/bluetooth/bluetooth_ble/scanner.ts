// A central's search for devices, and its connection to one.
import type { Fields } from '../../../base/json.ts';
import { AD, type Report, readReports, uuidsIn } from '../../../kit/ble/advertising.ts';
import { beaconIn } from '../../../kit/ble/beacons.ts';
import type { Controller } from '../../../kit/ble/controller.ts';
import { addressBytes, type DeviceAddress, joined, le16, reversed } from '../../../kit/ble/fields.ts';
import { RANDOM_ADDRESS, statusText } from '../../../kit/ble/hci.ts';
import type { AclLink } from '../../../kit/ble/link.ts';
import { nameIn, SERVICES } from '../../../kit/ble/sig.ts';
import type { Link } from '../../../kit/client.ts';
import { Expected } from '../../../kit/packet-client.ts';
import type { ByteReader } from '../../../wire/byte-reader.ts';

const MAX_DEVICES = 1024;
const ACTIVE = 1;
/** In units of 0.625 ms: it listens all the time. */
const SCAN_TIMES = le16(0x60, 0x60);
/** An interval of 15 to 30 ms, no latency, and a supervision timeout of 5 s. */
const CONNECTION_TIMES = le16(12, 24, 0, 500, 0, 0);

export interface Sighting {
  address: DeviceAddress;
  isConnectable: boolean;
  /** A scan response is still to come. */
  isPartial: boolean;
  rssi: number;
  name?: string;
  services: string[];
  beacon?: Fields;
}

export class Scanner {
  #seen = new Map<string, Report>();
  #sightings: Expected<Sighting>;
  #outcomes: Expected<AclLink | number>;

  constructor(owner: Pick<Link, 'signal' | 'warn' | 'ended'>) {
    this.#sightings = new Expected(owner);
    this.#outcomes = new Expected(owner);
  }

  advertised(event: ByteReader, isExtended: boolean): void {
    for (const report of readReports(event, isExtended)) {
      const earlier = this.#seen.get(report.address.text);
      if (!earlier && (report.isScanResponse || this.#seen.size >= MAX_DEVICES)) continue;
      const { address, rssi, isConnectable } = report.isScanResponse && earlier ? earlier : report;
      const structures = new Map([...(earlier?.structures ?? []), ...report.structures]);
      const isPartial = !earlier && isConnectable;
      this.#seen.set(address.text, { ...report, isConnectable, structures });
      const name = (structures.get(AD.name) ?? structures.get(AD.shortName))?.toString();
      const services = uuidsIn(structures).map((uuid) => nameIn(SERVICES, uuid));
      this.#sightings.offer({ address, isConnectable, isPartial, rssi, name, services, beacon: beaconIn(structures) });
    }
  }

  /** Takes a new link, or the status of a failure. It says whether `connect` was waiting for it. */
  concluded(outcome: AclLink | number): boolean {
    return this.#outcomes.offer(outcome);
  }

  /** Scans until a device is the `last`, and gives that. It gives undefined once the time is up. */
  async scan(controller: Controller, ms: number, last: (sighting: Sighting) => boolean): Promise<Sighting | undefined> {
    // A virtual controller may still be scanning for an earlier host, and some refuse to stop what is not running.
    await controller.command('le_set_scan_enable', 0, 0).catch(() => {});
    await controller.command('le_set_scan_parameters', ACTIVE, SCAN_TIMES, RANDOM_ADDRESS, 0);
    this.#seen.clear();
    const found = this.#sightings.next(last, { ms });
    await controller.command('le_set_scan_enable', 1, 0);
    await found;
    await controller.command('le_set_scan_enable', 0, 0);
    return found;
  }

  async connect(controller: Controller, ms: number, address: DeviceAddress): Promise<AclLink> {
    const concluding = this.#outcomes.next(() => true, { ms });
    const peer = joined(Number(address.isRandom), reversed(addressBytes(address)));
    await controller.command('le_create_connection', SCAN_TIMES, 0, peer, RANDOM_ADDRESS, CONNECTION_TIMES);
    const outcome = await concluding;
    if (typeof outcome === 'object') return outcome;
    if (outcome !== undefined) throw new Error(statusText(outcome));
    await controller.command('le_create_connection_cancel');
    throw new Error(`${address.text} took no connection in ${ms / 1000} s`);
  }
}
