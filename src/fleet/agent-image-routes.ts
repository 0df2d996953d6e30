import { forbidden } from '../base/errors.ts';
import { Reply, invalidParameter, openRoute, type OpenRequest, type Route } from '../http/index.ts';
import type { GuestSpec } from '../protocol/guest.ts';
import { AGENT_PATHS, UPLOAD_FORMATS } from '../protocol/wire.ts';
import { identify, open } from './agent-routes.ts';
import type { FleetContext } from './context.ts';
import type { ImageDepot } from './fleet.ts';
import { desiredSpecs } from './objects.ts';

const path = `${AGENT_PATHS.images}/:id` as const;

const readBy = ({ image, disksFrom }: GuestSpec): string[] =>
  [image, ...(typeof disksFrom === 'object' ? Object.values(disksFrom) : [])].map(({ id }) => id);

const writtenBy = ({ parked = {} }: GuestSpec): string[] => Object.values(parked);

/** A host may touch only the images that its own orders name. */
export function agentImageRoutes({ db }: FleetContext, images: ImageDepot): Route[] {
  async function isNamed(request: OpenRequest<typeof path>, imagesOf: (guest: GuestSpec) => string[]) {
    const guests = await db.read(async (tx) =>
      desiredSpecs(tx, 'guest', { hosts: [(await identify(tx, request)).name] }),
    );
    return guests.some(({ spec }) => imagesOf(spec).includes(request.params.id));
  }

  return [
    openRoute({
      method: 'GET',
      path,
      summary: 'Fetch the image of a guest',
      open,
      async handle(request) {
        if (!(await isNamed(request, readBy))) throw forbidden('A host may fetch only the images of its own guests.');
        const body = await images.openData(request.params.id);
        return new Reply<typeof body>({ headers: { 'content-type': 'application/octet-stream' }, body });
      },
    }),

    openRoute({
      method: 'PUT',
      path,
      summary: 'Store the disk of a guest that is moving',
      open,
      query: ['format'],
      async handle(request) {
        const { params, query, headers, stream } = request;
        if (!(await isNamed(request, writtenBy)))
          throw forbidden('A host may store only the disks that it was asked for.');
        const given = query.text('format') ?? '';
        const format = UPLOAD_FORMATS.find((known) => known === given);
        if (!format) throw invalidParameter('format', given, UPLOAD_FORMATS.join(' or '));
        const size = headers['content-length'] === undefined ? undefined : Number(headers['content-length']);
        await images.fillTemporary(params.id, { format, size, body: stream });
      },
    }),
  ];
}
