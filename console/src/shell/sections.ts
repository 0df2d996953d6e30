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
  {
    path: '/fleet',
    label: 'Fleet',
    group: 'Cloud',
    rule: 'berth:capacity:show',
    View: lazy(() => import('../views/fleet/index.tsx')),
  },
  {
    path: '/nodes',
    label: 'Bare metal',
    group: 'Cloud',
    rule: 'baremetal:node:list_all',
    View: lazy(() => import('../views/metal/Nodes.tsx')),
  },
  {
    path: '/port-rules',
    label: 'Port rules',
    group: 'Cloud',
    rule: 'berth:port_rules:show',
    View: lazy(() => import('../views/metal/rules/PortRules.tsx')),
  },
  {
    path: '/pools',
    label: 'Pools',
    group: 'Cloud',
    rule: 'berth:pools:list',
    View: lazy(() => import('../views/pools/index.tsx')),
  },
  {
    path: '/servers',
    label: 'Servers',
    group: 'Workloads',
    rule: 'os_compute_api:servers:detail',
    View: lazy(() => import('../views/servers/Servers.tsx')),
  },
  {
    path: '/routers',
    label: 'Routers',
    group: 'Workloads',
    rule: 'get_router',
    View: lazy(() => import('../views/routers/index.tsx')),
  },
  {
    path: '/shares',
    label: 'Shares',
    group: 'Workloads',
    rule: 'share:get_all',
    View: lazy(() => import('../views/shares/index.tsx')),
  },
  {
    path: '/decisions',
    label: 'Decisions',
    group: 'Workloads',
    rule: 'berth:decisions:list',
    View: lazy(() => import('../views/decisions/index.tsx')),
  },
  {
    path: '/operations',
    label: 'Operations',
    group: 'Workloads',
    rule: 'berth:operations:list',
    View: lazy(() => import('../views/operations/Operations.tsx')),
  },
  {
    path: '/what-if',
    label: 'What if',
    group: 'Rehearse',
    rule: 'berth:what_if:ask',
    View: lazy(() => import('../views/rehearsal/what-if/WhatIfView.tsx')),
  },
  {
    path: '/drain',
    label: 'Drain',
    group: 'Rehearse',
    rule: 'berth:drain:plan',
    View: lazy(() => import('../views/rehearsal/drain/DrainView.tsx')),
  },
];
