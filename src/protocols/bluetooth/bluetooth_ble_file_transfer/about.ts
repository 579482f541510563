import { rule } from '../../../kit/about.ts';
import { aboutProfile, conversing, example } from '../../../kit/ble/texts.ts';

const hex = (text: string): string => Buffer.from(text).toString('hex');
const read = conversing(
  'netget files',
  ['file_transfer_data', 'file_transfer_data'],
  'ask for 256 bytes of /alpha.txt',
  { value: `10000a000000000000010000${hex('/alpha.txt')}`, encoding: 'hex' },
);

export default aboutProfile({
  summary: "Files over Bluetooth LE, by Adafruit's file transfer protocol",
  nouns: ['file transfer', 'file server'],
  supports: [
    'reading, writing, listing, moving and deleting files, and making folders',
    'the file store, and the events of every file server',
  ],
  lacks: [
    "the SIG's Object Transfer Service, which needs L2CAP channels",
    'file steps in our own client, which can only write the commands as bytes',
  ],
  notes: [
    'It is version 4 of the protocol that CircuitPython boards speak. The central must pair first. `data` fills the store with a copy, so your files are never written.',
  ],
  examples: [
    example(
      [
        'BLE file server where /alpha.txt holds "first text". Refuse every upload',
        [
          rule('file_read', { path: '/alpha.txt' }, { type: 'send_file', content: 'first text' }),
          rule('file_write', undefined, { type: 'file_error', error: 'denied' }),
        ],
      ],
      read,
      `${hex('first text')}\n`,
    ),
    example(['BLE file server of a lighthouse keeper, invent the files'], read),
  ],
});
