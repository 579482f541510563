import { emptyResponse } from '../../../kit/files/per-request.ts';
import { createBucket, deleteBucket, listBuckets, listObjects } from './buckets.ts';
import { type Call, expectBucket, type Operation, result } from './call.ts';
import { S3Error } from './errors.ts';
import { abortUpload, completeUpload, listParts, listUploads, putPart, startUpload } from './multipart.ts';
import { deleteObject, deleteObjects, getObject, putObject } from './objects.ts';

/** Query names that adjust an operation. Any other picks one, so PUT ?acl can never pass for an upload. */
const ADJUSTS =
  /^(?:x-.*|response-.*|list-type|prefix|delimiter|(?:key-|upload-id-|part-number-)?marker|max-\w+|continuation-token|start-after|encoding-type|fetch-owner|bucket-region|AWSAccessKeyId|Expires|Signature|content-(?:type|md5))$/i;

function unset(name: string, inner = ''): Operation {
  return (call) => expectBucket(call).then(() => result(name, inner));
}

const OPERATIONS: Record<string, Operation> = {
  'GET service': listBuckets,
  'GET bucket': listObjects,
  'HEAD bucket': (call) => expectBucket(call).then(() => emptyResponse(200)),
  'PUT bucket': createBucket,
  'DELETE bucket': deleteBucket,
  'POST bucket delete': deleteObjects,
  'GET bucket uploads': listUploads,
  'GET bucket location': unset('LocationConstraint'),
  'GET bucket versioning': unset('VersioningConfiguration'),
  'GET object': getObject,
  'HEAD object': getObject,
  'PUT object': putObject,
  'DELETE object': deleteObject,
  'GET object tagging': unset('Tagging', '<TagSet/>'),
  'POST object uploads': startUpload,
  'PUT object partNumber uploadId': putPart,
  'POST object uploadId': completeUpload,
  'GET object uploadId': listParts,
  'DELETE object uploadId': abortUpload,
};

export function operationFor({ request, query, bucket, key }: Call): Operation {
  const picks = [...query.keys()].filter((name) => !ADJUSTS.test(name)).sort();
  const operation = OPERATIONS[[request.method, key ? 'object' : bucket ? 'bucket' : 'service', ...picks].join(' ')];
  if (!operation) throw new S3Error(501, 'NotImplemented', 'This operation is not implemented');
  return operation;
}
