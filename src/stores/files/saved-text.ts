import { messageOf, RunError } from '../../base/errors.ts';
import { decodeText } from '../../base/text-file.ts';

// Bytes 0x80 to 0x9F. Some Node versions decode "windows-1252" as Latin-1, which lacks them.
const WINDOWS_1252 = '€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ';
const WORKBOOKS = ['504b0304', 'd0cf11e0'];
/** Western text has no such runs. They mean Cyrillic, Greek or an Asian code page, or damaged UTF-8. */
const NOT_WESTERN = /[\xc0-\xff]{4}|[\x80-\xff]{6}|[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}|^\xef\xbb\xbf|^\xff\xfe/;

/** UTF-8, UTF-16, or the Windows-1252 in which Excel saves CSV. */
export function decodeSaved(bytes: Buffer, name: string): string {
  if (WORKBOOKS.includes(bytes.toString('hex', 0, 4))) {
    throw new RunError(`${name} is a workbook or an archive, not text. Save it as CSV.`);
  }
  try {
    return decodeText(bytes, name);
  } catch (error) {
    const raw = bytes.toString('latin1');
    const text = raw.replace(/[\x80-\x9f]/g, (byte) => WINDOWS_1252.charAt(byte.charCodeAt(0) - 0x80));
    if (bytes.includes(0) || text.includes('\ufffd') || NOT_WESTERN.test(raw)) throw new RunError(messageOf(error));
    return text;
  }
}
