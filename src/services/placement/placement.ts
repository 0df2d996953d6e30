import type { Finding } from '../../audit/index.ts';
import type { Api, Route } from '../../http/index.ts';
import type { Keys, ReadTx, WriteTx } from '../../store/index.ts';
import type { PlacementIndexView } from './model/index-view.ts';
import type { CopiedProvider } from './model/provider.ts';
import type { Allocations } from './model/query.ts';
import type { TreeReport } from './model/report.ts';

export interface Claim {
  readonly consumer: string;
  /** Such as `INSTANCE`. */
  readonly consumerType: string;
  readonly projectId: string;
  readonly userId: string;
  readonly allocations: Allocations;
  /** A guest has these resources already, so no limit refuses them. */
  readonly isInUse?: boolean;
}

/**
 * The methods that write take the caller's transaction. The index follows as that commits or, when it has yet to hear
 * of another replica's earlier write, at the catch-up that this sets off.
 */
export interface Placement {
  readonly api: Api;
  /** To be served under `/berth`. */
  readonly berthRoutes: readonly Route[];
  readonly index: PlacementIndexView;
  /** Brings the index up to all that any replica has committed. */
  catchUp(): Promise<void>;
  /** Makes each tree as reported. Traits, resource classes and providers that an operator added survive. */
  reportProviders(tx: WriteTx, reports: readonly TreeReport[]): Promise<void>;
  /** Stores new providers exactly as another cloud has them, and defines whatever names they use. */
  adoptProviders(tx: WriteTx, providers: readonly CopiedProvider[]): Promise<void>;
  /** Removes a root, or many, and all below. Refuses with 409 while any has allocations. Safe to repeat. */
  removeProviderTree(tx: WriteTx, roots: string | readonly string[]): Promise<void>;
  /** Sets a trait as an operator would, so that it survives reports. Only adding needs the provider to exist. */
  setTrait(tx: WriteTx, providerUuid: string, trait: string, present: boolean): Promise<void>;
  /** Only joining needs the providers to exist. */
  setAggregate(tx: WriteTx, aggregateUuid: string, providerUuids: readonly string[], member: boolean): Promise<void>;
  /** Replaces the allocations of each consumer. Gives false, and changes nothing, when they no longer fit. */
  claim(tx: WriteTx, ...claims: Claim[]): Promise<boolean>;
  heldBy(tx: ReadTx, consumer: string): Promise<Allocations>;
  /** Safe to repeat. */
  release(tx: WriteTx, consumer: string): Promise<void>;
  claims(tx: ReadTx, consumerType: string, consumers?: Keys): Promise<Claim[]>;
  /** Compares the index, and the usage that claims rely on, with the allocations. */
  audit(): Promise<Finding[]>;
  stop(): Promise<void>;
}
