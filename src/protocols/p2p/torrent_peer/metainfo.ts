// Reads a torrent's description (BEP 3), which is a stranger's text, and magnet links (BEP 9).
import { createHash } from 'node:crypto';
import { clip } from '../../../base/text.ts';
import { isName } from '../../../stores/tree/paths.ts';
import { type Bencoded, Dict } from '../../../wire/bencode.ts';
import { PeerFault } from '../../../wire/fault.ts';

export const HASH_BYTES = 20;
const MAX_PIECE_BYTES = 64 * 1024 * 1024;
const MAX_DEPTH = 64;
const BASE32 = 'abcdefghijklmnopqrstuvwxyz234567';

export interface Info {
  infoHash: string;
  name: string;
  size: number;
  pieceBytes: number;
  hashes: Buffer;
  /** A torrent of one file has one with no names. Padding (BEP 47) takes up bytes and is no file. */
  files: { names: string[]; size: number; isPadding: boolean }[];
}

export const sha1 = (bytes: Buffer): Buffer => createHash('sha1').update(bytes).digest();

export function sizeOfPiece({ size, pieceBytes }: Pick<Info, 'size' | 'pieceBytes'>, piece: number): number {
  return Math.max(0, Math.min(pieceBytes, size - piece * pieceBytes));
}

function nameOf(value: Bencoded | undefined): string {
  const name = Buffer.isBuffer(value) ? value.toString() : '';
  if (isName(name) && !name.includes('\\')) return name;
  throw new PeerFault(`the torrent has the unsafe name ${JSON.stringify(clip(name, 100))}`);
}

function fileOf(entry: Bencoded): Info['files'][number] {
  const [path = [], size] = entry instanceof Dict ? [entry.list('path'), entry.count('length')] : [];
  if (size === undefined || path.length === 0 || path.length > MAX_DEPTH)
    throw new PeerFault(`a file of the torrent needs a length, and a path of 1 to ${MAX_DEPTH} names`);
  return { names: path.map(nameOf), size, isPadding: Boolean((entry as Dict).bytes('attr')?.includes('p')) };
}

export function readInfo(info: Dict): Info {
  const [pieceBytes, hashes] = [info.count('piece length'), info.bytes('pieces')];
  if (!hashes) throw new PeerFault('the torrent has no pieces of version 1');
  if (!pieceBytes || pieceBytes > MAX_PIECE_BYTES)
    throw new PeerFault(`the torrent's piece length must be from 1 to ${MAX_PIECE_BYTES}`);
  const files = info.list('files')?.map(fileOf) ?? [{ names: [], size: info.count('length') ?? 0, isPadding: false }];
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (
    size === 0 ||
    files.every(({ isPadding }) => isPadding) ||
    hashes.length !== Math.ceil(size / pieceBytes) * HASH_BYTES
  )
    throw new PeerFault("the torrent's pieces do not add up to its files");
  return {
    infoHash: sha1(info.source).toString('hex'),
    name: nameOf(info.get('name')),
    size,
    pieceBytes,
    hashes,
    files,
  };
}

/** The info hash of a magnet link, or of 40 hex digits. */
export function infoHashIn(text: string): string | undefined {
  const lower = text.toLowerCase();
  const [, digits = lower] = /^magnet:\?(?:.*&)?xt=urn(?::|%3a)btih(?::|%3a)(\w+)/.exec(lower) ?? [];
  if (/^[\da-f]{40}$/.test(digits)) return digits;
  if (!/^[a-z2-7]{32}$/.test(digits)) return undefined;
  const value = [...digits].reduce((sum, letter) => sum * 32n + BigInt(BASE32.indexOf(letter)), 0n);
  return value.toString(16).padStart(40, '0');
}

export function magnetLink(
  { infoHash, name }: Pick<Info, 'infoHash' | 'name'>,
  trackers: string[],
  peer: string,
): string {
  const told = trackers.map((url) => `&tr=${encodeURIComponent(url)}`).join('');
  return `magnet:?xt=urn:btih:${infoHash}&dn=${encodeURIComponent(name)}${told}&x.pe=${peer}`;
}
