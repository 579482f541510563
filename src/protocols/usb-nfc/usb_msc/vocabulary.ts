import { z } from 'zod';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { notice, said } from '../../../kit/vocabulary.ts';

// A volume starts with a listing, which makes that the main event.
const { file_list, ...otherFileEvents } = fileEvents;

export const events = {
  file_list,
  ...otherFileEvents,
  file_stat: { ...fileEvents.file_stat, unplanned: true },
  usb_msc_ejected: notice({
    about: 'The computer has ejected the disk. What it wrote was reported before this.',
    fields: {},
    example: {},
    answers: {},
    isNews: true,
    unplanned: true,
  }),
};

export const params = {
  image_path: said(
    z.string().optional().describe('A raw disk image to serve in place of the files. It is never written.'),
    /\b(?:(?:with|from|of|serving|serves)\s+)?(?:the\s+)?(?:(?:disk\s+)?image\s+)?(?<!\S)(\S+\.(?:img|iso|raw))(?=[,;.]?(?:\s|$))/i,
  ),
  read_only: said(
    z.boolean().default(false).describe('The disk is write-protected.'),
    /\b(?:(?:that|which)\s+is\s+)?(?:read[- ]?only|write[- ]protected)\b/i,
    () => true,
  ),
  label: said(
    z
      .string()
      .regex(/^[\w-][\w -]{0,10}$/, 'must be up to 11 letters, digits, spaces, - or _')
      .default('USB DISK')
      .describe("The volume's name, which goes in capitals."),
    /\b(?:labell?ed|with\s+the\s+label)\s+(?:"([^"]*)"|([\w-]+))/i,
    ([, quoted, bare]) => quoted ?? bare,
  ),
  free_mb: said(
    z
      .int()
      .min(1)
      .max(2048)
      .default(64)
      .describe(
        "Room in memory for what is written, in MiB: the volume's free space, or how much of an image may change.",
      ),
    /\b(?:with\s+)?(\d+)\s*mi?b\s+(?:of\s+)?free(?:\s+space)?\b/i,
    ([, size]) => Number(size),
  ),
};

export type Params = ParamsOf<typeof params>;
