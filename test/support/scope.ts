import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach } from 'vitest';

const fileCleanups = [];
let testCleanups;

async function runBackwards(cleanups) {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

/** Call for each test file. This module may outlive one, and hooks do not. */
export function cleanUpAfterTests() {
  beforeEach(() => {
    testCleanups = [];
  });
  afterEach(async () => {
    const cleanups = testCleanups;
    testCleanups = undefined;
    await runBackwards(cleanups);
  });
  afterAll(() => runBackwards(fileCleanups));
}

/** Runs `cleanup` when the present test ends or, from `beforeAll`, when the file does. */
export function afterwards(cleanup) {
  (testCleanups ?? fileCleanups).push(cleanup);
}

export function scratchDirectory(parent = tmpdir()) {
  const directory = mkdtempSync(join(parent, 'berth-test-'));
  afterwards(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
