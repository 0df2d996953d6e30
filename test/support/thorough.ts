/** Asks for the repetitions that CI has no time for. */
export const THOROUGH = Boolean(process.env.BERTH_TEST_THOROUGH);
