const REDRAW_MS = 100;
const LINE_MS = 10_000;

export interface Screen {
  readonly isTTY?: boolean;
  readonly columns?: number;
  write(text: string): unknown;
}

/** A finished task gets a line. Those under way share one that is redrawn on a terminal, and seldom repeated elsewhere. */
export function progressOn(screen: Screen, now = () => performance.now()) {
  const underWay = new Map<string, string>();
  const clear = screen.isTTY ? '\r\x1b[K' : '';
  let shownAt = now();
  return {
    update(task: string, done: number, total?: number): void {
      underWay.set(task, `${task}: ${done}${total === undefined ? '' : ` of ${total}`}`);
      if (done === total) {
        underWay.delete(task);
        screen.write(`${clear}${task}: ${total} done\n`);
      } else if (now() - shownAt >= (screen.isTTY ? REDRAW_MS : LINE_MS)) {
        shownAt = now();
        const line = [...underWay.values()].join('; ');
        screen.write(screen.isTTY ? clear + line.slice(0, (screen.columns || 80) - 1) : `${line}\n`);
      }
    },
    end(): void {
      screen.write(clear);
    },
  };
}
