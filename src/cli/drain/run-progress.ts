import type { Ending, Survey, Task } from '../../drain/run/index.ts';
import { oneLine } from '../output.ts';
import type { Screen } from '../placement/progress.ts';

const BAR_WIDTH = 30;

function timeLeft(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  if (minutes < 1) return `${Math.ceil(ms / 1000)} s`;
  return minutes < 120 ? `${minutes} min` : `${Math.round(minutes / 60)} h`;
}

/** A terminal gets a bar, and a line for whatever did not go as planned. Anything else gets a line for each move. */
export function runProgress(
  screen: Screen,
  { open, pending }: Pick<Survey, 'open' | 'pending'>,
  now = () => performance.now(),
) {
  const left = new Set([...open, ...pending]);
  const total = left.size;
  const start = now();
  const clear = screen.isTTY ? '\r\x1b[K' : '';

  function draw(): void {
    if (!screen.isTTY || total === 0) return;
    const done = total - left.size;
    const bar = '#'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '-');
    const outlook = done > 0 && done < total ? `, about ${timeLeft(((now() - start) / done) * left.size)} left` : '';
    screen.write(clear + `[${bar}] ${done} of ${total}${outlook}`.slice(0, (screen.columns || 80) - 1));
  }
  const say = (line: string): void => {
    screen.write(`${clear}${oneLine(line)}\n`);
    draw();
  };

  draw();
  return {
    say,
    ended: (task: Task, { outcome, host, reason }: Ending): void => {
      left.delete(task);
      const what = host === undefined ? outcome.replace('-', ' ') : `moved from ${task.source.name} to ${host}`;
      if (screen.isTTY && reason === undefined) draw();
      else say(`[${total - left.size}/${total}] ${task.move.name} ${what}${reason === undefined ? '' : `: ${reason}`}`);
    },
    end: (): void => void screen.write(clear),
  };
}
