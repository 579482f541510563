import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../support/engine.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort } from '../support/sockets.ts';
import { expectClientWorks, expectEveryAnswerer, LARGE, ODD_NAME } from './file-rigs.ts';
import { daemon, eventsOf, output, PYTHON } from './peers.ts';

const users = { AKIDTEST: 'lovelace' };
const alone = (more) => ({
  env: {
    PATH: process.env.PATH,
    HOME: scratch(),
    LC_ALL: 'C.UTF-8',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ACCESS_KEY_ID: 'AKIDTEST',
    AWS_SECRET_ACCESS_KEY: 'lovelace',
    AWS_DEFAULT_REGION: 'us-east-1',
    ...more,
  },
});
const rclone = (port, ...args) =>
  output(
    'rclone',
    ['--s3-provider', 'Other', '--s3-env-auth', '--s3-endpoint', `http://127.0.0.1:${port}`, '--retries', '1', ...args],
    alone(),
  );
const boto = (url, code) =>
  output(
    PYTHON,
    [
      '-W',
      'ignore',
      '-c',
      `import boto3, botocore, sys\ns3 = boto3.client('s3', endpoint_url=sys.argv[1], verify=False)\n${code}`,
      url,
    ],
    alone(),
  );

test('rclone is answered by the store, by handlers and by a model', () =>
  expectEveryAnswerer('s3', {
    folder: '/bucket',
    read: (port, path) =>
      rclone(port, 'copyto', `:s3:${path}`, join(scratch(), 'f')).then(() => rclone(port, 'cat', `:s3:${path}`)),
    list: (port, path) => rclone(port, 'lsf', `:s3:${path}`),
  }));

test('awscli syncs both ways with signatures, in parts, and presigns', async () => {
  const rig = await serve({ protocol: 's3', startup_params: { users, max_store_mb: 30 } });
  const aws = (...args) => output('/usr/bin/aws', ['--endpoint-url', rig.url, 's3', ...args], alone());
  const [up, down] = [scratch({ [`a/b/${ODD_NAME}`]: 'odd', large: randomBytes(20_000_000) }), scratch()];
  await aws('mb', 's3://bucket');
  await aws('sync', up, 's3://bucket/tree');
  await aws('sync', 's3://bucket/tree', down);
  await output('diff', ['-r', up, down]);
  expect(
    eventsOf(rig, 'file_write')
      .map(({ size }) => size)
      .sort(),
  ).toEqual([20_000_000, 3]);
  const signed = (await aws('presign', `s3://bucket/tree/a/b/${ODD_NAME}`)).trim();
  expect(await (await fetch(signed)).text()).toBe('odd');
  for (const forged of [
    signed.replace('/a/b/', '/a/c/'),
    signed.replace('Expires=3600', 'Expires=3601'),
    signed.replace(/\?.*/, ''),
  ])
    expect((await fetch(forged)).status).toBe(403);
  const wrong = await run(
    '/usr/bin/aws',
    ['--endpoint-url', rig.url, 's3', 'ls'],
    alone({ AWS_SECRET_ACCESS_KEY: 'wrong' }),
  );
  expect(wrong.stderr).toContain('SignatureDoesNotMatch');
  await aws('rb', '--force', 's3://bucket');
  expect(rig.server.store.spool.usedBytes).toBeLessThan(100);
});

test('rclone syncs both ways, and checks each MD5', async () => {
  const { port } = await serve({ protocol: 's3', startup_params: { users } });
  const [up, down] = [scratch({ [`a/b/${ODD_NAME}`]: 'odd', 'a.b': '', large: LARGE }), scratch()];
  await rclone(port, 'sync', up, ':s3:bucket');
  await rclone(port, 'check', up, ':s3:bucket', '--fast-list', '--s3-list-chunk', '1');
  await rclone(port, 'sync', ':s3:bucket', down);
  expect(await output('diff', ['-r', up, down])).toBe('');
});

async function moto() {
  const port = await freePort();
  await daemon(PYTHON, ['-m', 'moto.server', '-H', '127.0.0.1', '-p', `${port}`], () => dial(port).catch(() => false));
  return `http://127.0.0.1:${port}`;
}

const SESSION = `
def attempt(call, **args):
    try: return call(Bucket=args.pop('Bucket', 'bucket'), **args)
    except botocore.exceptions.ClientError as error: print(error.response['Error']['Code'])
s3.create_bucket(Bucket='bucket')
for key in ['a.b', 'a/b', 'a/c/d', 'a/c/e', 'a0', 'b-1-x', 'b-2', 'e/', 'é +%']:
    print(s3.put_object(Bucket='bucket', Key=key, Body=b'' if key == 'e/' else key.encode(), Metadata={'m': 'v'}, ContentType='a/b')['ETag'])
for name in ['list_objects_v2', 'list_objects']:
    for args in [{}, {'Delimiter': '/'}, {'Delimiter': '-'}, {'Prefix': 'a/', 'Delimiter': '/'}, {'Prefix': 'a/c'}, {'Prefix': 'e/', 'Delimiter': '/'}, {'Prefix': 'z'}]:
        pages = list(s3.get_paginator(name).paginate(Bucket='bucket', PaginationConfig={'PageSize': 2 if name[-1] == '2' else 99}, **args))
        print([one['Key'] for page in pages for one in page.get('Contents', [])], [one['Prefix'] for page in pages for one in page.get('CommonPrefixes', [])])
s3.copy_object(Bucket='bucket', Key='copy', CopySource='bucket/é +%')
got = s3.get_object(Bucket='bucket', Key='copy', Range='bytes=-2')
print(got['Body'].read(), got['ContentRange'], got['Metadata'], got['ContentType'])
attempt(s3.get_object, Key='a'); attempt(s3.get_object, Key='k', Bucket='none'); attempt(s3.head_object, Key='none')
attempt(s3.get_object, Key='a0', Range='bytes=9-'); attempt(s3.get_object, Key='copy', IfNoneMatch=got['ETag'])
attempt(s3.put_object, Key='a0', IfNoneMatch='*'); attempt(s3.delete_bucket); attempt(s3.list_objects_v2, Bucket='none')
id = s3.create_multipart_upload(Bucket='bucket', Key='m')['UploadId']
parts = [{'PartNumber': n, 'ETag': s3.upload_part(Bucket='bucket', Key='m', UploadId=id, PartNumber=n, Body=bytes([n]) * 5_300_000)['ETag']} for n in [1, 2]]
print(s3.complete_multipart_upload(Bucket='bucket', Key='m', UploadId=id, MultipartUpload={'Parts': parts})['ETag'])
s3.delete_objects(Bucket='bucket', Delete={'Objects': [{'Key': key} for key in ['a/b', 'a/c/d', 'a/c/e', 'none']]})
print(s3.list_objects_v2(Bucket='bucket', Delimiter='/')['CommonPrefixes'])`;

test('boto3 hears what it does from moto, and the client works with moto', async () => {
  const theirs = await moto();
  const expected = await boto(theirs, SESSION);
  // Over TLS it sends aws-chunked bodies with trailers.
  for (const tls_enabled of [false, true]) {
    const { url } = await serve({ protocol: 's3', startup_params: { users, tls_enabled } });
    expect(await boto(tls_enabled ? url.replace('http', 'https') : url, SESSION)).toBe(expected);
  }
  await expectClientWorks(
    { protocol: 's3', remote_addr: theirs, startup_params: { username: 'AKIDTEST', password: 'lovelace' } },
    { folder: '/bucket' },
  );
});

test("boto3's presigned URLs work until they expire, and nothing but a whole, true body replaces an object", async () => {
  const { url } = await serve({
    protocol: 's3',
    data: { 'bucket/k': 'kept' },
    startup_params: { users, max_store_mb: 1 },
  });
  const printed = await boto(
    url,
    `for method, life in [('get_object', 600), ('put_object', 600), ('get_object', -5)]:
    print(s3.generate_presigned_url(method, {'Bucket': 'bucket', 'Key': 'k'}, life))
for call, args in [(s3.put_object, {'Body': bytes(2_000_000)}), (s3.put_object, {'Body': b'x', 'ContentMD5': 'A' * 22 + '=='}), (s3.put_object_acl, {'ACL': 'private'})]:
    try: call(Bucket='bucket', Key='k', **args)
    except botocore.exceptions.ClientError as error: print(error.response['Error']['Code'])`,
  );
  const [get, put, expired, ...errors] = printed.trim().split('\n');
  expect(errors).toEqual(['QuotaExceeded', 'BadDigest', 'NotImplemented']);
  expect([await (await fetch(get)).text(), (await fetch(expired)).status]).toEqual(['kept', 403]);
  expect((await fetch(get, { method: 'PUT', body: Buffer.from('no') })).status).toBe(403);
  await fetch(put, { method: 'PUT', body: Buffer.from('new') });
  expect(await (await fetch(get)).text()).toBe('new');
});

test("our client's signatures pass the check that awscli's do", async () => {
  const { url } = await serve({ protocol: 's3', data: { 'bucket/': null }, startup_params: { users } });
  await expectClientWorks(
    { protocol: 's3', remote_addr: url, startup_params: { username: 'AKIDTEST', password: 'lovelace' } },
    { folder: '/bucket' },
  );
});
