import { type About, type Example, rule } from '../../../kit/about.ts';
import { USBIP_NOTE } from '../../../kit/usb/texts.ts';

const [approve, deny] = [{ type: 'approve_request' }, { type: 'deny_request' }];
const send = (data: string) => ({ type: 'send_usb_data', data, encoding: 'hex' });
const read = { type: 'read_usb_data' };

/** It takes a channel, and sends U2F's REGISTER in two reports. The site is the SHA-256 of example.com. */
const client: Example['client'] = {
  protocol: 'usb',
  sentence: 'register with example.com',
  steps: [
    send('ffffffff 86 0008 0102030405060708'),
    read,
    send(`00000001 83 0045 00010000 40 ${'00'.repeat(32)} a379a6f6eeafb9a55e378c118034e2751e682fab`),
    send('00000001 00 9f2d30ab13d2125586ce1947'),
    read,
  ],
};

export default {
  summary: 'A FIDO2 and U2F security key, over USB/IP, whose button the handlers press',
  keywords: [
    'fido2',
    'fido',
    'u2f',
    'security key',
    'usb security key',
    'usb fido2 key',
    'fido2 key',
    'fido key',
    'u2f key',
    'usb u2f key',
    'usb u2f',
    'webauthn authenticator',
    'passkey',
    'ctap2',
  ],
  unrepeatable: true,
  supports: [
    'CTAP 2.0: credentials, assertions, discoverable credentials, reset, and a PIN (protocol 1)',
    'U2F: register, authenticate and version',
    'CTAPHID with channels, ping, wink, cancel and keep-alives',
    'ES256, with self attestation',
  ],
  lacks: [
    'CTAP 2.1: credential management, biometrics, large blobs and PIN protocol 2',
    'extensions such as hmac-secret, and other algorithms',
    'keeping credentials after the server closes',
  ],
  notes: [
    'It is for testing. Whoever reaches its port can use it, so do not guard a real account with it.',
    USBIP_NOTE,
    'With no handler it approves everything. Once a handler names an event, a request that no handler approves is denied, and so is one whose handler fails. [USB storage and keys](../services/usb-storage-and-keys.md) has more.',
  ],
  peers: { server: ['libfido2 on Linux (usbip and usbhid)', 'python-fido2'] },
  examples: [
    {
      server: {
        sentence: 'FIDO2 key that works only for example.com',
        event_handlers: [
          rule('usb_fido2_register', { rp_id: 'example.com' }, approve),
          rule('usb_fido2_authenticate', { rp_id: 'example.com' }, approve),
        ],
      },
      client,
      prints: '0000000183',
    },
    {
      server: {
        sentence: 'security key that refuses to sign in at beta.test or as the user alpha, and approves the others',
        event_handlers: [
          rule('usb_fido2_authenticate', { rp_id: 'beta.test' }, deny),
          rule('usb_fido2_authenticate', { user_name: 'alpha' }, deny),
          rule('usb_fido2_authenticate', undefined, approve),
        ],
      },
      client,
      prints: '0000000183',
    },
    { server: { sentence: 'FIDO2 key that approves only sites which look trustworthy' }, client },
  ],
} satisfies About;
