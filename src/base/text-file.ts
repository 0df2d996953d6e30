import { readFileSync, statSync } from 'node:fs';
import { FileError, messageOf, systemCodeOf } from './errors.ts';

const READ_FAULTS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a directory, not a file',
  EACCES: 'permission to read it is denied',
};

export function encodingOf(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  return bytes[0] === 0xfe && bytes[1] === 0xff ? 'utf-16be' : 'utf-8';
}

function readBytes(path: string, maxBytes: number): Buffer | undefined {
  try {
    const stats = statSync(path);
    if (stats.size > maxBytes) return undefined;
    // A device such as /dev/zero has no size and no end.
    return stats.isCharacterDevice() ? Buffer.alloc(0) : readFileSync(path);
  } catch (error) {
    throw new FileError(path, undefined, READ_FAULTS[systemCodeOf(error) ?? ''] ?? messageOf(error));
  }
}

export function readFileBytes(path: string, maxBytes: number): Buffer {
  const bytes = readBytes(path, maxBytes);
  if (!bytes || bytes.length > maxBytes) throw new FileError(path, undefined, `the limit is ${maxBytes} bytes`);
  return bytes;
}

/** Reads a file as editors save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ending. */
export function readTextFile(path: string, maxBytes: number): string {
  const bytes = readFileBytes(path, maxBytes);
  const lines = new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
  // Files that were joined keep their byte order marks, and pasted lines may start with a zero-width space.
  const text = lines.replace(/^[\uFEFF\u200B]+/gm, '');
  const unreadable = text.search(/[\0\uFFFD]/);
  if (unreadable < 0) return text;
  throw new FileError(path, text.slice(0, unreadable).split('\n').length, 'this is not UTF-8 text; save it as UTF-8');
}
