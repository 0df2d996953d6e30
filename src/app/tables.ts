// What each part of Berth declares about itself, joined. Nothing here starts anything.
import { auditRules } from '../audit/index.ts';
import type { Settings } from '../base/options.ts';
import { decisionOptions, decisionRules } from '../decisions/index.ts';
import { fleetOptions, fleetRules } from '../fleet/index.ts';
import { baseRules } from '../http/index.ts';
import { notificationOptions } from '../notifications/index.ts';
import { baremetalOptions, baremetalRules } from '../services/baremetal/index.ts';
import { computeOptions, computeRules } from '../services/compute/index.ts';
import {
  identityCatalogEntry,
  identityOptions,
  identityRules,
  keystoneOptions,
  type CatalogEntry,
} from '../services/identity/index.ts';
import { imageOptions, imageRules } from '../services/image/index.ts';
import { networkOptions, networkRules } from '../services/network/index.ts';
import { placementOptions, placementRules } from '../services/placement/index.ts';
import { shareOptions, shareRules } from '../services/share/index.ts';
import { retentionOptions } from '../store/index.ts';
import { coreOptions, mergeOptions } from './config/index.ts';
import { fixRules } from './fixes/routes.ts';
import { operatorRules } from './routes/operator.ts';
import { permissionRules } from './routes/permissions.ts';
import { placementOnlyOptions } from './placement-only-options.ts';
import { portOptions } from './port/index.ts';
import { rehearsalRules } from './rehearsal/routes.ts';

export const allOptions = mergeOptions(
  coreOptions,
  portOptions,
  decisionOptions,
  retentionOptions,
  fleetOptions,
  identityOptions,
  keystoneOptions,
  placementOptions,
  placementOnlyOptions,
  imageOptions,
  networkOptions,
  notificationOptions,
  ...baremetalOptions,
  ...shareOptions,
  ...computeOptions,
);

export type CloudSettings = Settings<typeof allOptions>;

export const allRules = [
  baseRules,
  auditRules,
  operatorRules,
  permissionRules,
  decisionRules,
  fixRules,
  rehearsalRules,
  fleetRules,
  identityRules,
  placementRules,
  imageRules,
  networkRules,
  baremetalRules,
  shareRules,
  computeRules,
];

export const catalog: readonly CatalogEntry[] = [
  identityCatalogEntry,
  { type: 'placement', name: 'placement', path: '/placement' },
  { type: 'image', name: 'glance', path: '/image' },
  { type: 'network', name: 'neutron', path: '/network' },
  { type: 'baremetal', name: 'ironic', path: '/baremetal' },
  { type: 'sharev2', name: 'manilav2', path: '/share/v2' },
  { type: 'compute', name: 'nova', path: '/compute/v2.1' },
];
