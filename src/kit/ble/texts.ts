// What the about.ts of every Bluetooth LE protocol has in common.
import type { About, Example } from '../about.ts';
import type { Action } from '../vocabulary.ts';

/** Virtual controllers on loopback, so that an example that is run as it stands cannot reach a radio. */
const EXAMPLE_CONTROLLERS = { server: 'tcp:127.0.0.1:9001', client: 'tcp:127.0.0.1:9002' };

export const CONTROLLER_NOTE =
  'It needs a Bluetooth controller, which you name and netget never picks: see [Bluetooth LE](../services/bluetooth.md). The examples use two virtual ones. It was tested on virtual controllers, and not on radio hardware.';

type Handlers = Example['server']['event_handlers'];

/** A server, and a central that runs `steps`. With `handlers` undefined, the model answers. */
export function example(
  [sentence, handlers, params]: [sentence: string, handlers?: Handlers, params?: object],
  [errand, ...steps]: [errand: string, ...steps: Action[]],
  prints?: string,
): Example {
  return {
    server: {
      sentence,
      startup_params: { hci: EXAMPLE_CONTROLLERS.server, ...params },
      ...(handlers && { event_handlers: handlers }),
    },
    client: { protocol: 'bluetooth_ble', sentence: errand, remote_addr: EXAMPLE_CONTROLLERS.client, steps },
    ...(prints && { prints }),
  };
}

/** A central's errand: to connect to a device, and take the first values of a characteristic. */
export function watching(device: string, characteristic: string, count = 1): [string, ...Action[]] {
  return [
    `connect to "${device}" and watch its ${characteristic}`,
    { type: 'connect', device },
    { type: 'subscribe', characteristic, count },
  ];
}

/** A central's errand: to write a value to one characteristic, and take the reply from another. */
export function conversing(
  device: string,
  [to, from]: [to: string, from: string],
  errand: string,
  value: object,
): [string, ...Action[]] {
  return [
    `connect to "${device}", ${errand} and show the reply`,
    { type: 'connect', device },
    { type: 'subscribe', characteristic: from },
    { type: 'write', characteristic: to, ...value },
    { type: 'wait_for_values', count: 1 },
  ];
}

/** A noun as it follows each name of the radio. */
export function bleKeywords(nouns: string[]): string[] {
  return nouns.flatMap((noun) => ['ble', 'bluetooth', 'bluetooth le'].map((radio) => `${radio} ${noun}`));
}

/** `nouns` mean the profile after "BLE" or "Bluetooth", and alone in a sentence that names a controller. */
export function aboutProfile({
  nouns,
  notes = [],
  keywords = [],
  ...rest
}: Pick<About, 'summary' | 'supports' | 'lacks' | 'notes' | 'task' | 'examples'> &
  Partial<Pick<About, 'peers' | 'keywords'>> & { nouns: string[] }): About {
  return {
    keywords: [...bleKeywords(nouns), ...keywords],
    local: true,
    needsController: true,
    onlyByName: true,
    notes: [...notes, CONTROLLER_NOTE],
    peers: { server: ['Bumble'] },
    ...rest,
  };
}
