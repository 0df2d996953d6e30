import { TooManyRequests } from '../base/errors.ts';

const MOST_WAITING = 16;
const MOST_FOR_A_PROJECT = 3;

/** Runs one job at a time. Only a few may wait, and no project can take all their places. */
export class Lane {
  readonly #projects: string[] = [];
  readonly #jobs: string;
  #last: Promise<unknown> = Promise.resolve();

  /** `jobs` names them, for a refusal. */
  constructor(jobs: string) {
    this.#jobs = jobs;
  }

  async run<T>(project: string, job: () => Promise<T>): Promise<T> {
    const own = this.#projects.filter((each) => each === project).length;
    if (own >= MOST_FOR_A_PROJECT || this.#projects.length >= MOST_WAITING)
      throw new TooManyRequests(`Too many ${this.#jobs} are under way. Try again shortly.`);
    this.#projects.push(project);
    const result = this.#last.then(job);
    this.#last = result.catch(() => undefined);
    try {
      return await result;
    } finally {
      this.#projects.splice(this.#projects.indexOf(project), 1);
    }
  }
}
