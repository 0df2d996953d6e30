import { lazy, type ComponentType } from 'react';

export interface Section {
  /** The view routes whatever lies below this. */
  readonly path: string;
  readonly label: string;
  readonly group: 'Cloud' | 'Workloads' | 'Rehearse';
  /** The policy rule that a user must pass to see it. */
  readonly rule: string;
  readonly View: ComponentType;
}

/** In the order of the menu. Each is fetched when it is first opened, and the first that a user may see is home. */
export const SECTIONS: readonly Section[] = [
  // Cloud: fleet

  // Cloud: bare metal

  // Cloud: pools

  // Workloads: servers

  // Workloads: routers, shares

  // Workloads: decisions
  {
    path: '/decisions',
    label: 'Decisions',
    group: 'Workloads',
    rule: 'berth:decisions:list',
    View: lazy(() => import('../views/decisions/index.tsx')),
  },

  // Workloads: operations

  // Rehearse: what if, drain
];
