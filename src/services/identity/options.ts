import { option, type OptionTable } from '../../base/options.ts';
import { DEFAULT_ROUNDS } from './auth/passwords.ts';

export const identityOptions = {
  token: {
    expiration: option.integer(3600, 'How many seconds a token stays valid.', { min: 1, max: 366 * 86_400 }),
  },
  identity: {
    password_hash_rounds: option.integer(
      DEFAULT_ROUNDS,
      "The cost of each new password hash, as the base 2 logarithm of scrypt's N. One more doubles time and memory.",
      { min: 4, max: 18 },
    ),
  },
  login_limit: {
    failures_per_user: option.integer(
      10,
      'How many wrong passwords an address may send for one user in a minute. 0 is no limit.',
      { min: 0, max: 60_000 },
    ),
    failures_per_address: option.integer(
      60,
      'How many wrong passwords an address may send for all users in a minute. 0 is no limit.',
      { min: 0, max: 60_000 },
    ),
  },
} satisfies OptionTable;
