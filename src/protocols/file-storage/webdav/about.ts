import type { About } from '../../../kit/about.ts';
import { fileExamples } from '../../../kit/files/examples.ts';

export default {
  summary: 'Files over WebDAV',
  keywords: ['dav'],
  supports: [
    'class 1, with COPY, MOVE and dead properties',
    'ranges and conditional requests',
    'Basic logins',
    'HTTPS',
  ],
  lacks: ["locks, so macOS's Finder mounts it read-only", 'PROPFIND with Depth: infinity', 'Digest logins'],
  notes: [
    'It serves the [file store](../services/files.md). A login is asked for only when there are `users`, or a handler names `webdav_login`. A GET of a folder gives a page of links. A file is sent with a policy that keeps a browser from running it.',
    'An XML body may have 2 MiB and name 256 properties. A file keeps 64 KiB of properties.',
  ],
  peers: { server: ['litmus', 'rclone', 'cadaver'], client: ['rclone'] },
  examples: fileExamples('WebDAV'),
} satisfies About;
