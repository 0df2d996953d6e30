/** Asks for the repetitions that CI has no time for. */
export const THOROUGH = Boolean(process.env.BERTH_TEST_THOROUGH);

/** For a longer or another search by the fuzzers, such as `BERTH_TEST_SEED=7 BERTH_TEST_ROUNDS=20`. */
export const SEED = Number(process.env.BERTH_TEST_SEED ?? 1);
export const ROUNDS = Number(process.env.BERTH_TEST_ROUNDS ?? 1);
