import { join } from 'node:path';
import { expect, it } from 'vitest';
import { OperatorError, isRefusal } from '../../../src/base/errors.ts';
import { clip } from '../../../src/base/text.ts';
import { memoryOrDisk } from '../../support/memory.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { ROUNDS, SEED } from '../../support/thorough.ts';
import { damager } from './damage.ts';
import { PARSERS } from './parsers.ts';

const CASES = 100;
/** A refusal may quote its input, but only in part. */
const LONGEST_MESSAGE = 1500;

const isUsual = (error) => error instanceof OperatorError || (isRefusal(error) && error.status < 500);

it.each(PARSERS)(
  'reads $name or refuses it cleanly, however it is damaged',
  ({ kind = 'text', sample, read, isClean = isUsual }) => {
    const path = join(scratchDirectory(memoryOrDisk()), 'file');
    read(sample, path);
    const damage = damager(SEED)[kind];
    const faults = new Map();
    for (let done = 0; done < CASES * ROUNDS; done++) {
      const input = damage(sample);
      try {
        read(input, path);
      } catch (error) {
        if (isClean(error) && error.message.length <= LONGEST_MESSAGE) continue;
        const [, place] = error.stack.split('\n    at ');
        faults.set(place, `${clip(String(error), 200)} at ${place}, from ${clip(JSON.stringify(input), 600)}`);
      }
    }
    expect([...faults.values()]).toEqual([]);
  },
  60_000 * ROUNDS,
);
