export { CANCELLED, type Failure, type SagaDefinition, type Step, type StepContext } from './definition.ts';
export type { SagaRow } from './journal.ts';
export type { Destination } from './courier.ts';
export type { Backlog } from './outbox-table.ts';
export { Outbox, type Publish, type Stream } from './outbox.ts';
export type { Tally } from './reports.ts';
export type { Timeline } from './timeline.ts';
export { timelineView, type TimelineView } from './timeline-view.ts';
export { Sagas, type Saga, type SagaSettings, type Started } from './runner.ts';
