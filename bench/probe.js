// Loaded into `berth serve` ahead of the program, to tell the benchmark what only the process itself can see.
import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const TICK_MS = 20;

/** Of the event loop's own thread. */
const processorMs = () => Number(readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[0]) / 1e6;

function answerQuestions() {
  let stall = { wallMs: 0, processorMs: 0 };
  let last = { wallMs: performance.now(), processorMs: processorMs() };
  function tick() {
    const now = { wallMs: performance.now(), processorMs: processorMs() };
    for (const clock of Object.keys(now)) stall[clock] = Math.max(stall[clock], now[clock] - last[clock]);
    last = now;
  }
  setInterval(tick, TICK_MS).unref();

  process.on('message', async (question) => {
    tick();
    if (question === 'stall') process.send(stall);
    else {
      setFlagsFromString('--expose-gc');
      const collect = runInNewContext('gc');
      collect();
      // What only a finalizer lets go of needs a second collection.
      await nextTurn();
      collect();
      process.send(process.memoryUsage());
      last = { wallMs: performance.now(), processorMs: processorMs() };
    }
    stall = { wallMs: 0, processorMs: 0 };
  });
  process.channel.unref();
}

// Worker threads inherit the flag that loads this, and have no channel.
if (process.send) answerQuestions();
