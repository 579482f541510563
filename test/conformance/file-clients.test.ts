import { expect, test } from 'vitest';
import { serve } from '../support/engine.ts';

test.for(['ftp', 'ssh', 'webdav', 'nfs', 'smb'])(
  'the %s client renames over a file, and tells a file from a folder',
  async (protocol) => {
    const rig = await serve({ protocol, data: { a: 'first', b: 'second', 'sub/': null } });
    await rig.connect({
      protocol,
      remote_addr: `127.0.0.1:${rig.port}`,
      steps: [
        { type: 'rename_file', path: '/a', new_path: '/b' },
        { type: 'read_file', path: '/b' },
        { type: 'read_file', path: '/sub' },
        { type: 'list_files', path: '/b' },
      ],
    });
    expect(rig.printed().replaceAll('550 ', '').split('\n').slice(1)).toEqual([
      'first',
      '/sub: Is a directory',
      '/b: Not a directory',
      '',
    ]);
  },
);
