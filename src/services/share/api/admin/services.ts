import { Type } from 'typebox';
import { isoMicros } from '../../../../base/clock.ts';
import { notFound } from '../../../../base/errors.ts';
import { namedUuid } from '../../../../base/ids.ts';
import { clip } from '../../../../base/text.ts';
import { closed, route, type Route } from '../../../../http/index.ts';
import { listServices, setDisabled } from '../../db/services.ts';
import type { ServiceRow } from '../../db/tables.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { underBothNames } from './old-names.ts';

const BINARY = 'manila-share';
const FILTERS = ['host', 'binary', 'zone', 'state', 'status'] as const;
const ZONE_NAMESPACE = '0c1f6a52-7d0b-4b8e-9a43-5e2f8d6c71b4';

const text = Type.String({ minLength: 1, maxLength: 255 });
const which = { host: text, binary: text };

/** The last three fields are not Manila's at these microversions. */
const view = (service: ServiceRow) => ({
  id: service.id,
  binary: BINARY,
  host: service.name,
  zone: service.zone,
  status: service.disabled ? 'disabled' : 'enabled',
  state: service.up ? 'up' : 'down',
  updated_at: isoMicros(service.updated_at),
  disabled_reason: service.disabled_reason,
  fault: service.fault,
  simulated: service.simulated === 1,
});

export function serviceRoutes({ db }: ShareApiDeps): Route[] {
  const switchTo = (disabled: boolean, given: { host: string; binary: string; disabled_reason?: string }) =>
    db.write(async (tx) => {
      const { host, binary, disabled_reason = null } = given;
      if (binary !== BINARY || !(await listServices(tx)).some(({ name }) => name === host)) {
        throw notFound(`Could not find binary ${clip(binary)} on host ${clip(host)}.`);
      }
      await setDisabled(tx, host, disabled, disabled_reason);
      return { host, binary, disabled };
    });

  return underBothNames('services', 'os-services', [
    route({
      method: 'GET',
      path: '/v2/services',
      policy: 'service:index',
      query: FILTERS,
      async handle({ query }) {
        const services = (await db.read(listServices)).map(view);
        const asked = FILTERS.filter((field) => query.has(field));
        return { services: services.filter((service) => asked.every((field) => service[field] === query.text(field))) };
      },
    }),
    route({
      method: 'PUT',
      path: '/v2/services/disable',
      policy: 'service:update',
      body: closed({ ...which, disabled_reason: Type.Optional(text) }),
      handle: ({ body }) => switchTo(true, body),
    }),
    route({
      method: 'PUT',
      path: '/v2/services/enable',
      policy: 'service:update',
      body: closed(which),
      handle: ({ body }) => switchTo(false, body),
    }),
  ]);
}

/** A zone has no record of its own: it is there for as long as a backend is in it. */
export const zoneRoutes = ({ db }: ShareApiDeps): Route[] =>
  underBothNames('availability-zones', 'os-availability-zone', [
    route({
      method: 'GET',
      path: '/v2/availability-zones',
      policy: 'availability_zone:index',
      async handle() {
        const names = new Set((await db.read(listServices)).map(({ zone }) => zone));
        const zoneOf = (name: string) => ({
          id: namedUuid(ZONE_NAMESPACE, name),
          name,
          created_at: null,
          updated_at: null,
        });
        return { availability_zones: [...names].sort().map(zoneOf) };
      },
    }),
  ]);
