import { BaseSequencer } from 'vitest/node';

/** A project's files stay together, since a worker keeps its modules only within one. */
const PROJECTS = ['system', 'placement-suite', 'postgresql', 'sqlite', 'unit'];
const SLOW = /\/(fleet\/(libvirt|real)|chaos|kill|crash|sagas|saga-kit)[^/]*$/;

const rank = ({ project, moduleId }) => 2 * PROJECTS.indexOf(project.name) + (SLOW.test(moduleId) ? 0 : 1);

/** Starts the long files first, so that a run never ends with one of them alone on one core. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
