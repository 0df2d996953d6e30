export { addressOption, addressesOption, describeAddress, parseAddress, type OvsdbAddress } from './address.ts';
export { OvsdbConnection, TransactionError, type Result } from './connection.ts';
export { CopiedRow, type Cell, type RowChange, type Scalar } from './copy.ts';
export { readCredentials } from './credentials.ts';
export * from './notation.ts';
export { Replica, type ReplicaSettings } from './replica.ts';
