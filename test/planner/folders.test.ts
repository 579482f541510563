import { expect, test } from 'vitest';
import { readFolderHints } from '../../src/planner/folder-hints.ts';
import { plan } from '../../src/planner/planner.ts';
import { filesKind } from '../../src/stores/tree/store.ts';
import { testLog } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';

const root = () => scratch({ 'pub/a.txt': '', 'my files/b': '', 'notes.txt': '' });

test.for([
  ['FTP server on port 2121 serving ./pub', { data: './pub' }],
  ['WebDAV on port 0, share the folder "my files"', { data: 'my files' }],
  ['S3 server, serve the files in pub.', { data: 'pub' }],
  ['FTP server sharing the current directory', { data: '.' }],
  ['HTTP on port 8080, serve ./pub as a static site', { data: './pub' }],
  ['serve the folder pub over HTTP', { data: 'pub' }],
  ['FTP server, serve ./missing', { data: './missing' }],
  ['FTP server, serve pub, invent files that are missing', { data: 'pub', on_miss: 'model' }],
  [
    'FTP server, user ada with password lovelace, read notes.txt',
    { data: 'notes.txt', startup_params: { users: { ada: 'lovelace' } } },
  ],
  ['FTP server, allow users alice, eve and bob', { startup_params: { users: { alice: null, eve: null, bob: null } } }],
])('%s needs no model', async ([sentence, fields]) => {
  expect(
    await plan(sentence, { log: testLog().log, root: root(), signal: new AbortController().signal }),
  ).toMatchObject([fields]);
});

test.for([
  ['reading /etc/passwd gives one line', false],
  ['with /etc/passwd', false],
  ['refuse to serve pub', false],
  ['serve /tmp', true],
  ['serve notes.txt', true],
  ['pub returns "x"', true],
])("%s names none of the host's files", ([sentence, isIncidental]) => {
  expect(readFolderHints(sentence, 'ftp', root(), { ...filesKind, isIncidental })).toMatchObject({
    files: [],
    rest: sentence,
  });
});

const servedBy = (sentence) =>
  readFolderHints(sentence, sentence.match(/FTP|HTTP/)[0], scratch({ 'backup/a': '', 'src/b': '' }), filesKind).files;

test.for([
  'HTTP server that serves a hello page, I am working in ./backup',
  'HTTP server that serves a hello page because my notes are in ./backup',
  'HTTP server. I am working in ./backup. Write a hello page and serve it',
  'FTP server that shares an empty folder, my own work is in ./src',
  'FTP server with an empty root, I am running from ./src',
  'FTP server, I am working in ./src',
  'FTP server, I run from ./src',
  'FTP server, my backups are in ./backup so serve something else',
  'FTP server, serve everything outside of ./backup',
  'FTP server, serve no files from ./backup',
  'FTP server, stop sharing ./backup',
  'FTP server, share everything but ./backup',
  'FTP server, share everything but ./backup and ./src',
  'FTP server, share what you like but the files in ./backup',
  'FTP server, do not share ./backup and ./src',
  'FTP server. The files are in ./backup, never serve them',
])('a folder that is not offered is not served: %s', (sentence) => {
  expect(servedBy(sentence)).toEqual([]);
});

test.for([
  ['FTP server, but serve ./src', ['./src']],
  ['FTP server, serve ./src but ./backup', ['./src']],
  ['FTP server, serve ./src and ./backup, and refuse uploads', ['./src', './backup']],
  ['I am working in ./src, so share it over FTP', ['./src']],
  ['FTP server, my files are in ./src', ['./src']],
])('a folder that is offered is served: %s', ([sentence, files]) => {
  expect(servedBy(sentence)).toEqual(files);
});
