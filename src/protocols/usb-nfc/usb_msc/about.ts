import { type About, type Example, rule } from '../../../kit/about.ts';
import { USBIP_NOTE } from '../../../kit/usb/texts.ts';

/** A command block wrapper that asks for 512 bytes, around READ (10) of the sector where the first file lies. */
const READ_FIRST_FILE = '55534243 01000000 00020000 80 00 0a 28 00 00000823 00 0001 00 000000000000';

const client: Example['client'] = {
  protocol: 'usb',
  sentence: 'read the sector of the first file',
  steps: [
    { type: 'send_usb_data', data: READ_FIRST_FILE, encoding: 'hex' },
    { type: 'read_usb_data', count: 2 },
  ],
};

export default {
  summary: 'A USB stick, over USB/IP: a FAT volume of files, or a disk image',
  keywords: [
    'usb stick',
    'usb drive',
    'usb disk',
    'usb storage',
    'usb flash drive',
    'usb thumb drive',
    'usb pen drive',
    'usb memory stick',
    'usb mass storage',
    'flash drive',
    'thumb drive',
    'pen drive',
    'mass storage',
  ],
  unrepeatable: true,
  supports: [
    'bulk-only transport, and the SCSI commands of a removable disk',
    'a FAT32 volume with folders and long names, made of the file store and of what handlers supply',
    'what the host writes, renames and deletes, as file events that change the store',
    'a raw disk image, with writes kept in memory',
    'write protection and ejecting',
  ],
  lacks: [
    'showing changes of the store to a host that is attached already',
    'events for reads by the host, or for the files inside an image',
    'reading back exFAT, other file systems or a partition table',
    'UAS, several units and CD-ROM drives',
  ],
  notes: [
    USBIP_NOTE,
    'The volume is made when a host first looks at it. That is when `file_list` and `file_read` are asked, and `file_stat` never is. Changes reach the store when the host flushes, unmounts, ejects or detaches, or after a second with no write. A host hears of a refused change only as a write error on its next flush. [USB storage and keys](../services/usb-storage-and-keys.md) has the limits.',
  ],
  peers: { server: ['Linux (usbip, usb-storage and vfat)'] },
  examples: [
    {
      server: {
        sentence: 'USB stick where /alpha.txt holds "first text". Keep nothing that is written to it',
        event_handlers: [
          rule(
            'file_list',
            { path: '/' },
            { type: 'send_listing', entries: [{ name: 'alpha.txt', content: 'first text' }] },
          ),
          rule('file_write', undefined, { type: 'file_error', error: 'denied' }),
        ],
      },
      client,
      prints: Buffer.from('first text').toString('hex'),
    },
    { server: { sentence: 'USB stick of a lighthouse keeper, invent the files' }, client },
  ],
} satisfies About;
