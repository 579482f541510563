import type { About } from '../../../kit/about.ts';
import { fileExamples } from '../../../kit/files/examples.ts';

export default {
  summary: 'Buckets and objects, as Amazon S3 has them',
  keywords: ['object storage', 'object store', 'minio'],
  supports: [
    'buckets, objects, metadata, copies, ranges and conditions',
    'both versions of ListObjects, and DeleteObjects',
    'multipart uploads',
    'Signature Version 4 in headers, URLs and chunks, and Version 2 in URLs',
    'paths, and hosts such as bucket.localhost',
  ],
  lacks: ['versions, ACLs, policies, tags, CORS and form uploads, which get 501', 'multipart uploads in the client'],
  notes: [
    'It serves the [file store](../services/files.md): a bucket is a top folder, and the key `a/b` in `data` is the path `/data/a/b`. So `a` and `a/b` cannot both be keys (409), and no part of a key may be empty, `.`, `..` or over 255 bytes.',
    'Signatures and their times are checked only when `users` is set. Content-MD5, the signed SHA-256 and CRC32 are always checked, and other checksums are ignored. A full store gives 403 QuotaExceeded.',
    'Up to 1,000 multipart uploads may be open, and one is dropped after an idle hour. A part may be of any size. Handlers hear of the whole, at its completion.',
  ],
  peers: { server: ['awscli', 'rclone', 'boto3'], client: ['moto'] },
  examples: fileExamples('S3', '/bucket'),
} satisfies About;
