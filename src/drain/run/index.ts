export { cloudOf, type Server } from './cloud.ts';
export * from './report.ts';
export { USUAL_PACE, carryOut } from './run.ts';
export type { Task } from './standing.ts';
export { refuseAnonymised, simulatedSources, surveyFor, type Survey } from './survey.ts';
