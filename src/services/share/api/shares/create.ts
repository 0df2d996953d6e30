import type { Static } from 'typebox';
import { badRequest, notFound } from '../../../../base/errors.ts';
import { newUuid } from '../../../../base/ids.ts';
import { clip } from '../../../../base/text.ts';
import { booleanOrWord, closed, route, toBoolean, wholeNumber } from '../../../../http/index.ts';
import type { Caller, Route } from '../../../../http/index.ts';
import { flag, type ReadTx } from '../../../../store/index.ts';
import { checkQuota } from '../../db/quotas.ts';
import { tables, type ShareRow, type TypeRow } from '../../db/tables.ts';
import { defaultType, findVisibleType, specsOf } from '../../db/types.ts';
import type { ShareApiDeps } from '../dependencies.ts';
import { LACKS } from '../unsupported.ts';
import { eitherOf, maybe, metadata, shortText, storedMetadata } from './fields.ts';
import { commaList, hintsSchema, readHints } from './hints.ts';
import { getShare } from './lookup.ts';
import { guardAdminKeys } from './metadata.ts';
import { checkSize } from './size.ts';
import { shareView } from './view.ts';

const optionalText = maybe(shortText);

const shareSchema = closed({
  size: wholeNumber(1),
  share_proto: shortText,
  name: optionalText,
  display_name: optionalText,
  description: optionalText,
  display_description: optionalText,
  share_type: optionalText,
  volume_type: optionalText,
  availability_zone: optionalText,
  is_public: maybe(booleanOrWord),
  metadata: maybe(metadata),
  scheduler_hints: maybe(hintsSchema),
  snapshot_id: optionalText,
  share_network_id: optionalText,
  share_group_id: optionalText,
  consistency_group_id: optionalText,
});

function refuseWhatIsLacking(asked: Static<typeof shareSchema>): void {
  if (asked.share_proto.trim().toUpperCase() !== 'NFS') {
    throw badRequest(`Invalid share protocol: ${clip(asked.share_proto)}. Berth serves only NFS.`);
  }
  if (asked.snapshot_id) throw badRequest(LACKS.snapshots);
  if (asked.share_network_id) throw badRequest(LACKS.networks);
  if (asked.share_group_id || asked.consistency_group_id) throw badRequest(LACKS.groups);
}

function checkZoneOfType(zone: string, type: TypeRow): void {
  const allowed = commaList(specsOf(type).availability_zones);
  if (allowed.length === 0 || allowed.includes(zone)) return;
  throw badRequest(`Share type ${type.name} is not offered in ${zone}, only in ${allowed.join(', ')}.`);
}

export function createRoutes({ db, clock, settings, operations, pools }: ShareApiDeps): Route[] {
  async function chosenType(tx: ReadTx, caller: Caller, named: string | null | undefined): Promise<TypeRow> {
    const wanted = named || (await defaultType(tx, settings))?.id;
    const type = wanted === undefined ? undefined : await findVisibleType(tx, caller, wanted);
    if (type) return type;
    if (named) throw notFound(`Share type ${clip(named)} could not be found.`);
    throw badRequest('There is no default share type for this project. Name one in share_type.');
  }

  return [
    route({
      method: 'POST',
      path: '/v2/shares',
      policy: 'share:create',
      body: closed({ share: shareSchema }),
      async handle(request) {
        const { caller, requestId } = request;
        const { projectId, userId } = caller;
        const asked = request.body.share;
        refuseWhatIsLacking(asked);
        const isPublic = toBoolean('is_public', asked.is_public ?? false);
        if (isPublic) caller.enforce('share:create_public_share');
        guardAdminKeys(caller, settings, {}, asked.metadata ?? {});
        const zone = asked.availability_zone || null;
        if (zone !== null && !(await pools.current()).some((pool) => pool.zone === zone)) {
          throw notFound(`Availability zone ${clip(zone)} could not be found.`);
        }

        const [id, size] = [newUuid(), Number(asked.size)];
        return db.write(async (tx) => {
          const type = await chosenType(tx, caller, eitherOf(asked, 'share_type', 'volume_type'));
          checkSize(size, type.name, specsOf(type));
          if (zone !== null) checkZoneOfType(zone, type);
          const now = clock.now();
          const share: ShareRow = {
            id,
            project_id: projectId,
            user_id: userId,
            name: eitherOf(asked, 'name', 'display_name') ?? null,
            description: eitherOf(asked, 'description', 'display_description') ?? null,
            protocol: 'NFS',
            is_public: flag(isPublic),
            status: 'creating',
            size_gb: size,
            wanted_gb: size,
            type_id: type.id,
            extra_specs: type.extra_specs,
            metadata: storedMetadata(asked.metadata ?? {}),
            hints: JSON.stringify(await readHints(tx, caller, asked.scheduler_hints ?? {})),
            zone,
            pool: null,
            alternates: '[]',
            export_locations: '[]',
            access_is_stale: 0,
            request_id: requestId,
            backend_fault: null,
            created_at: now,
            updated_at: now,
          };
          await tables(tx).insertInto('shares').values(share).execute();
          await checkQuota(tx, settings, share);
          await operations.create(tx, share);
          return { share: shareView(await getShare(tx, caller, id), request) };
        });
      },
    }),
    route({
      method: 'POST',
      path: '/v2/shares/manage',
      policy: 'share:manage',
      handle() {
        throw badRequest(LACKS.adoption);
      },
    }),
  ];
}
