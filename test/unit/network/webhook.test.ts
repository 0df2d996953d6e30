import { describe, expect, it, vi } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { providerOptions } from '../../../src/services/network/providers/index.ts';
import { webhookDriver } from '../../../src/services/network/providers/webhook.ts';
import { silence, startAppliance } from '../../support/appliance.ts';
import { testLog } from '../../support/log.ts';
import { settingsOf } from '../../support/serve.ts';

const ROUTER = { id: 'r1', name: 'Zürich "1"', revision: 3 };

async function rig(options = {}) {
  const appliance = await startAppliance();
  const { url, token } = appliance;
  const settings = { ...settingsOf({ box: providerOptions['webhook:NAME'] }).box, url, token, ...options };
  const driver = webhookDriver('box', settings, { clock: systemClock, log: testLog() });
  const apply = (signal = new AbortController().signal) => driver.apply(ROUTER, signal);
  const remove = () => driver.remove(ROUTER.id, new AbortController().signal);
  return { appliance, apply, remove, faultOf: (call) => call().then(expect.unreachable, (error) => error) };
}

describe('the webhook driver', () => {
  it('puts and deletes a router with its token, and takes an absent one as deleted', async () => {
    const { appliance, apply, remove } = await rig();
    await apply();
    expect(appliance.routers.get('r1')).toEqual(ROUTER);
    await remove();
    await remove();
    expect(appliance.requests.map(({ method, url, headers }) => [method, url, headers.authorization])).toEqual(
      ['PUT', 'DELETE', 'DELETE'].map((method) => [method, '/routers/r1', `Bearer ${appliance.token}`]),
    );
    expect(appliance.routers.size).toBe(0);
  });

  it.each([
    [422, { message: 'No\nIPv6.\u001b' }, 'No IPv6.'],
    [400, 'plain words', 'The appliance answered 400 Bad Request: plain words'],
    [409, '<html>a page</html>', 'The appliance answered 409 Conflict.'],
    [409, { message: 'x'.repeat(5000) }, `${'x'.repeat(300)}...`],
    [400, { message: 'got Bearer appliance-secret' }, 'got Bearer ***'],
  ])('passes on refusal %#, asked once', async (status, body, message) => {
    const { appliance, apply, faultOf } = await rig();
    appliance.intercept(() => ({ status, body }));
    expect(await faultOf(apply)).toMatchObject({ status, message });
    expect(appliance.requests).toHaveLength(1);
  });

  it.each([
    [302, 1],
    [307, 1],
    [401, 1],
    [403, 1],
    [404, 1],
    [405, 1],
    [408, 2],
    [429, 2],
    [500, 2],
  ])("takes %i as the operator's trouble, after %i tries", async (status, tries) => {
    const { appliance, apply, faultOf } = await rig({ retries: 1 });
    const headers = { location: `${appliance.url}/elsewhere` };
    appliance.intercept((request) => ({ status, headers, body: { message: request.headers.authorization } }));
    const fault = await faultOf(apply);
    expect(fault.status).toBeUndefined();
    expect(fault.message).toBe(`PUT ${appliance.url}/r1 answered ${status}: Bearer ***`);
    expect(appliance.requests).toHaveLength(tries);
  });

  it('does not let an appliance decline a deletion', async () => {
    const { appliance, remove, faultOf } = await rig();
    appliance.intercept(() => ({ status: 409 }));
    const fault = await faultOf(remove);
    expect([fault.status, fault.message]).toEqual([undefined, `DELETE ${appliance.url}/r1 answered 409 Conflict.`]);
  });

  it('gets past a cut connection and a failure', async () => {
    const { appliance, apply } = await rig();
    const mishaps = [(reply) => reply.destroy() && silence(), () => ({ status: 503 })];
    appliance.intercept((_, reply) => mishaps.shift()?.(reply));
    await apply();
    expect([appliance.requests.length, appliance.routers.size]).toEqual([3, 1]);
  });

  it.each([
    ['is silent', () => silence(), 'there was no answer within 0.3 s'],
    ['never ends its reply', (_, reply) => reply.write('{') && silence(), 'there was no answer within 0.3 s'],
    ['keeps failing', () => ({ status: 503 }), /answered 503|no answer/],
  ])('gives up at the one deadline when the appliance %s', async (_, answer, cause) => {
    const { appliance, apply } = await rig({ timeout: 0.3, retries: 10 });
    appliance.intercept(answer);
    await expect(apply()).rejects.toThrow(cause);
    expect(appliance.requests.length).toBeLessThan(4);
  });

  it('reads only the start of an endless reply', async () => {
    const { appliance, apply, faultOf } = await rig();
    appliance.intercept((_, reply) => {
      reply.writeHead(400).write('x'.repeat(2 ** 20));
      return silence();
    });
    expect(await faultOf(apply)).toMatchObject({ status: 400 });
  });

  it('names an appliance that is down', async () => {
    const { appliance, apply } = await rig({ retries: 0 });
    appliance.stop();
    await expect(apply()).rejects.toThrow(/^Cannot reach http:\/\/127.0.0.1:\d+: .*ECONNREFUSED/);
  });

  it('stops when it is told to', async () => {
    const { appliance, apply } = await rig({ timeout: 300 });
    const stopping = new AbortController();
    appliance.intercept(silence);
    const pending = apply(stopping.signal);
    await vi.waitFor(() => expect(appliance.requests).toHaveLength(1), { interval: 5 });
    stopping.abort(new Error('stopping'));
    await expect(pending).rejects.toThrow('stopping');
  });
});
