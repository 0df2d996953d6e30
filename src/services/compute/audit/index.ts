// Holds every record, migration, claim, guest and port against the mappings.
import type { Finding, Hold } from '../../../audit/index.ts';
import type { KeyRange } from '../../../store/index.ts';
import { rangeAfter } from '../db/mappings.ts';
import { projectRanges } from '../db/quota-tables.ts';
import { livingServers, outlinesOf } from '../db/servers.ts';
import { caseOf, type AuditWorld, type Case, type Check, type Flaw } from './case.ts';
import { checkCharge, checkClaim, checkMoveClaims } from './claims.ts';
import { readDocket, readMoves, type Docket } from './evidence.ts';
import { checkOtherGuests, checkOwnGuest } from './guests.ts';
import { auditImages } from './images.ts';
import { checkMoves } from './moves.ts';
import { checkPorts } from './ports.ts';
import { checkCopies, checkRecord } from './records.ts';

const SERVERS_AT_ONCE = 500;

/** In the order of repair. A guest goes before the claim that keeps its room. */
const CHECKS: readonly Check[] = [
  checkMoves,
  checkRecord,
  checkCopies,
  checkOwnGuest,
  checkOtherGuests,
  checkClaim,
  checkMoveClaims,
  checkCharge,
  checkPorts,
];

const flawsOf = (found: Case, world: AuditWorld): Flaw[] => CHECKS.flatMap((check) => [...check(found, world)]);

/** Runs the same checks again on this one server, and does what they now say of the same flaw. */
async function repair(world: AuditWorld, id: string, seen: Flaw, hold: Hold): Promise<void> {
  const copies = await world.cells.gather((tx) => outlinesOf(tx, [id]));
  const mend = await hold.write(async (tx) => {
    const docket = await readDocket(world, tx, id, await readMoves(world, tx));
    docket.addCopies(copies);
    const flaws = flawsOf(caseOf(docket.about(id), copies.down), world);
    const flaw = flaws.find(({ kind, message }) => kind === seen.kind && message === seen.message);
    if (!flaw) return undefined;
    if (!('repair' in flaw) || flaw.repair.does !== ('repair' in seen && seen.repair.does))
      throw new Error('The server has changed since the audit.');
    await flaw.repair.inApi?.(tx);
    return flaw.repair;
  });
  await mend?.elsewhere?.(hold);
}

function findingOf(world: AuditWorld, resource: string, flaw: Flaw): Finding {
  if (!('repair' in flaw)) return { ...flaw, resource };
  return { ...flaw, resource, repair: { does: flaw.repair.does, run: (hold) => repair(world, resource, flaw, hold) } };
}

const cellDown = (cell: string): Finding => ({
  kind: 'cell-down',
  resource: cell,
  message: `Cell ${cell} is out of reach, so its servers were not checked.`,
  advice: "Bring the cell's database back. Berth's log says why it cannot be reached.",
});

async function auditRange(world: AuditWorld, ids: KeyRange, ofMoves: Docket) {
  const { db, cells } = world;
  const docket = await db.read((tx) => readDocket(world, tx, ids, ofMoves));
  const living = await cells.gather((tx) => livingServers(tx, ids));
  docket.addCopies(living);
  const unmapped = [...docket.values()].filter(({ mapping }) => !mapping).map(({ id }) => id);
  if (unmapped.length > 0) {
    const isDeleted = ({ deleted_at }: { deleted_at: number | null }) => deleted_at !== null;
    docket.addCopies(await cells.gather(async (tx) => (await outlinesOf(tx, unmapped)).filter(isDeleted)));
  }
  const findings = [...docket.values()].flatMap((evidence) =>
    flawsOf(caseOf(evidence, living.down), world).map((flaw) => findingOf(world, evidence.id, flaw)),
  );
  return { findings, down: living.down };
}

/** Goes through the ids a range at a time, so that neither its memory nor any pause grows with the cloud. */
export async function auditServers(world: AuditWorld): Promise<Finding[]> {
  const { db, hosts, placement, quotas } = world;
  await Promise.all([hosts.catchUp(), placement.catchUp()]);
  const ofMoves = await db.read((tx) => readMoves(world, tx));
  const findings: Finding[][] = [];
  for (const projects of await db.read(projectRanges)) findings.push(await db.read((tx) => quotas.audit(tx, projects)));
  findings.push(await db.read((tx) => auditImages(world, tx)));
  const down = new Set<string>();
  for (let next: string | undefined = ''; next !== undefined;) {
    const after: string = next;
    const ids = await db.read((tx) => rangeAfter(tx, after, SERVERS_AT_ONCE));
    const found = await auditRange(world, ids, ofMoves);
    findings.push(found.findings);
    for (const cell of found.down) down.add(cell);
    next = ids.upTo;
  }
  return [...[...down].map(cellDown), ...findings.flat()];
}
