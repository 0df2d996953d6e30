import { describe, expect, it } from 'vitest';
import { enabling, openOntap } from '../../../support/ontap.ts';

const section = (name, ...lines) => `[${name}]
share_driver = manila.share.drivers.netapp.common.NetAppDriver
netapp_server_hostname = 127.0.0.1
netapp_login = admin
netapp_password = secret
netapp_vserver = svm1
${lines.join('\n')}
`;
const withLines = (...lines) => enabling('a') + section('a', ...lines);

describe('the sections of ONTAP backends', () => {
  it('are those that enabled_share_backends names, in either spelling and any case', async () => {
    const { backends, warnings } = await openOntap(
      enabling('Gold', ' b') +
        section('GOLD', 'backend_availability_zone = az1') +
        section('share_backend:b', 'backend_host = filer2'),
    );
    expect(backends).toMatchObject([
      { name: 'ontap@Gold', zone: 'az1', simulated: false },
      { name: 'filer2@b', zone: undefined },
    ]);
    expect(warnings).toEqual([]);
  });

  it('take variables and references like any other section', async () => {
    const { settings } = await openOntap(withLines('share_backend_name = ${a.netapp_vserver}-$netapp_login'), {
      env: { OS_A__NETAPP_PASSWORD: 'other' },
    });
    expect(settings['share_backend:NAME'].get('a')).toMatchObject({
      share_backend_name: 'svm1-admin',
      netapp_password: 'other',
      netapp_transport_type: 'https',
      netapp_ssl_cert_verify: true,
    });
  });

  it('warn of a slip, and of a section that is not enabled', async () => {
    const { backends, warnings, log } = await openOntap(
      `${withLines('netapp_vservr = x')}[b]\nnetapp_login = x\n${section('share_backend:c')}`,
    );
    expect(backends).toHaveLength(1);
    expect(warnings).toEqual([
      expect.stringContaining(
        ':9: [a] netapp_vservr is an unknown option and is ignored. Did you mean netapp_vserver?',
      ),
      expect.stringContaining(':11: [b] netapp_login is an unknown option'),
    ]);
    expect(log.lines).toMatchObject([{ message: expect.stringContaining('[share_backend:c] is ignored') }]);
  });

  it.each([
    [enabling('a'), '[a] is in enabled_share_backends, and lacks share_driver, netapp_server_hostname'],
    [enabling('__proto__'), '[__proto__] is in enabled_share_backends, and lacks share_driver'],
    [enabling('a', 'A'), ':2: [DEFAULT] enabled_share_backends: [A] is named twice'],
    [enabling('default'), '[default] is a section with another purpose'],
    [enabling('a#b'), '"a#b" is not a name'],
    [withLines('netapp_password ='), 'lacks netapp_password'],
    [withLines('share_driver = manila.share.drivers.lvm.LVMShareDriver'), ':9: [a] share_driver: the only driver'],
    [withLines('driver_handles_share_servers = True'), 'Berth makes no SVMs'],
    [withLines('netapp_server_hostname = https://filer'), 'with no scheme'],
    [withLines('netapp_ssl_cert_path = absent.pem'), 'absent.pem'],
    [withLines('reserved_share_percentage = 101'), 'at most 100'],
    [withLines('max_over_subscription_ratio = 0.5'), 'at least 1'],
    [withLines('filter_function = share.size >'), '[a] filter_function: at column'],
    [withLines('goodness_function = 100 - capabilities.utilization'), 'does not measure utilization'],
    [withLines('netapp_aggregate_name_search_pattern = (aggr'), 'Invalid regular expression'],
    [withLines('netapp_flexgroup_pools = big: a b'), 'needs netapp_enable_flexgroup'],
    [withLines('netapp_flexgroup_pools = big'), 'expected POOL: AGGREGATE'],
    [withLines('netapp_flexgroup_pools = big: a a'), 'has an aggregate twice'],
    [
      withLines('netapp_flexgroup_pools = big: a', 'netapp_flexgroup_pools = big: b'),
      ':10: [a] netapp_flexgroup_pools',
    ],
    [withLines('share_backend_name = $netapp_password'), 'is a secret'],
  ])('stop start-up, case %#', async (text, cause) => {
    await expect(openOntap(text)).rejects.toThrow(cause);
  });
});
