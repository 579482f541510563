// Text measured in a terminal's cells, and its colours.
import stringWidth from 'string-width';

const SEGMENTER = new Intl.Segmenter();
const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
const PLAIN = /^[ -~]*$/;
const ONE_UNIT_EACH = /^[ -~\n\t]*$/;
/** Node 20's segmenter copies its whole input for each segment, so it is given this much at a time. */
const WINDOW = 128;

export type Style = keyof typeof STYLES;

export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : stringWidth(text);
}

export function graphemes(text: string): string[] {
  if (ONE_UNIT_EACH.test(text)) return [...text];
  const all: string[] = [];
  for (let at = 0; at < text.length; ) {
    // A window does not end inside a surrogate pair.
    const end = at + WINDOW + (Number(text.codePointAt(at + WINDOW - 1)) > 0xffff ? 1 : 0);
    const found = Array.from(SEGMENTER.segment(text.slice(at, end)), ({ segment }) => segment);
    // Its last one may go on in the next window.
    if (end < text.length && found.length > 1) found.pop();
    all.push(...found);
    at += found.join('').length;
  }
  return all;
}

/** Plain text in at most `width` cells. */
export function fit(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let [kept, used] = ['', 0];
  for (const grapheme of graphemes(text)) {
    used += widthOf(grapheme);
    if (used >= width) break;
    kept += grapheme;
  }
  return width > 0 ? `${kept}…` : '';
}

export function padded(text: string, width: number, filler = ' '): string {
  const fitted = fit(text, width);
  return fitted + filler.repeat(Math.max(0, width - widthOf(fitted)));
}

/** Breaks prose between words. Later lines keep the first one's indent. */
export function wrapped(text: string, width: number): string[] {
  const indent = /^ */.exec(text)?.[0] ?? '';
  const lines = [indent];
  for (const word of text.trim().split(' ')) {
    const line = String(lines.at(-1));
    if (line === indent) lines[lines.length - 1] += word;
    else if (widthOf(`${line} ${word}`) < width) lines[lines.length - 1] += ` ${word}`;
    else lines.push(indent + word);
  }
  return lines;
}

export function paint(style: Style | undefined, text: string): string {
  return style && text && !process.env.NO_COLOR ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

/** A count in four or five characters. */
export function compact(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 4);
  const scaled = count / 1000 ** power;
  return power === 0 ? String(count) : `${scaled < 10 ? scaled.toFixed(1) : Math.floor(scaled)}${' kMGT'[power]}`;
}
