import { expect, test } from 'vitest';
import { showAction } from '../../src/engine/exchange-line.ts';
import { serve, testLog } from '../support/engine.ts';
import { netget } from '../support/programs.ts';
import { importDevice } from '../support/usb.ts';
import { until } from '../support/waiting.ts';

test.for([
  [{ type: 'send_http_response', status: 200, body: 'Hi' }, 'send_http_response 200 Hi'],
  [{ type: 'move_mouse', x: 10, y: -20 }, 'move_mouse x=10 y=-20'],
  [{ type: 'mqtt_publish', topic: 'a', retain: true }, 'mqtt_publish a retain=true'],
])('a value that does not explain itself is named: %j', ([action, shown]) => {
  expect(showAction(action, testLog().log.secrets)).toBe(shown);
});

test('the log says when a host attaches and detaches a USB device', async () => {
  const { port, lines, server } = await serve({ protocol: 'usb_serial' });
  const said = (what) => lines.some((line) => line.startsWith('info: usb_serial server #1') && line.endsWith(what));
  await importDevice(port);
  await until(() => said('has attached the device'));
  expect(said('has detached the device')).toBe(false);
  await server.close();
  await until(() => said('has detached the device'));
});

test('a server that dials out does not claim to listen', async () => {
  const reader = await serve({ protocol: 'tcp' });
  const vpcd = `127.0.0.1:${reader.port}`;
  const { stderr } = await netget(['--server', 'nfc', '--server-params', JSON.stringify({ vpcd }), '--run-for', '0']);
  expect(stderr).toContain(`nfc server #1 connects to the vpcd at ${vpcd}\n`);
});
