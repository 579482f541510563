// Google's Bumble: virtual controllers on loopback, and an independent Bluetooth host beside them.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { testEngine } from '../support/engine.ts';
import { PYTHON } from './peers.ts';

/** Starts Bumble once for the file. The function that it gives makes a link for one test. */
export function useBumble() {
  let child: ReturnType<typeof spawn>;
  let replies: AsyncIterator<string>;
  beforeAll(() => {
    child = spawn(PYTHON, [fileURLToPath(new URL('bumble-rig.py', import.meta.url))], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    replies = createInterface(child.stdout)[Symbol.asyncIterator]();
  });
  afterAll(() => void child.kill());

  /** Runs the body of a coroutine, in which `air` is the test's Air. Bytes come back as hex. */
  async function py(code) {
    child.stdin.write(`${JSON.stringify(code)}\n`);
    const { value = '{"error": "Bumble has ended"}' } = await replies.next();
    const { result, error } = JSON.parse(value);
    if (error) throw new Error(error);
    return result;
  }

  return async (options) => {
    await py('global air; air = Air(); await air.device.power_on()');
    onTestFinished(() => py('await air.close()'));
    const rig = testEngine(options);
    onTestFinished(() => expect(rig.lines.filter((line) => line.includes('the connection failed'))).toEqual([]));
    const controller = () => py('return await air.controller()');
    return {
      ...rig,
      py,
      controller,
      /** Opens a server on a new controller, unless it names one. */
      async peripheral(protocol, { startup_params, ...fields } = {}) {
        const hci = startup_params?.hci ?? (await controller());
        const { server } = await rig.serve({ protocol, startup_params: { ...startup_params, hci }, ...fields });
        return server;
      },
      central: async (steps, fields) =>
        rig.connect({ protocol: 'bluetooth_ble', remote_addr: await controller(), steps, ...fields }),
    };
  };
}
