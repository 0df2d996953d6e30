import { join } from 'node:path';
import { expect, it } from 'vitest';
import { condaPrefix } from '../../../scripts/conda.js';
import { startCloud } from '../../../src/index.ts';
import { succeed } from '../../support/programs.ts';
import { afterwards } from '../../support/scope.ts';

const on = (generation) => expect.stringMatching(`^${generation}-`);

it('runs the five features through openstacksdk 4', async () => {
  const python = join(condaPrefix('openstacksdk'), 'bin/python');
  // The SDK has no field for available_for_dynamic_portgroup.
  const config = { DEFAULT: { default_available_for_dynamic_portgroup: true }, identity: { password_hash_rounds: 4 } };
  const cloud = await startCloud({ demo: true, config });
  afterwards(cloud.stop);
  const env = { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile };

  expect(JSON.parse(await succeed(python, ['-I', join(import.meta.dirname, 'five-features.py')], { env }))).toEqual({
    image_prefilter: { ide: on('old'), scsi: on('new'), usb: expect.stringContaining('No valid host') },
    cross_cell_resize: {
      hosts: [on('old'), on('old'), on('new')],
      flavor: 'gen2.medium',
      keeps_addresses: true,
      migrations: ['confirmed', 'reverted'],
    },
    port_rules: {
      is_on_node: true,
      bonds: ['802.3ad'],
      ports: [
        ['fast', 'fabric'],
        ['fast', 'fabric'],
        ['slow', 'private'],
      ],
    },
    router_flavors: { has_flavor: true, is_ha: true, states: ['active', 'standby', 'standby'] },
    // By capacity alone, it would be on the pool named busy.
    active_iq_shares: { pool: 'filer@netapp#quiet', is_exported: true, has_rule: true },
  });
});
