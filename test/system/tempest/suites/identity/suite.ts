import { fileURLToPath } from 'node:url';

export const title = 'Identity';

export const modules = ['tempest.api.identity'];

export const fixtures = fileURLToPath(new URL('fixtures.py', import.meta.url));

// Without it, Tempest does not try a user's change of their own password.
export const tempestConfig = { 'identity-feature-enabled': { security_compliance: true } };
