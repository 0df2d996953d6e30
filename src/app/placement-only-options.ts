import { OperatorError } from '../base/errors.ts';
import { option, type OptionTable } from '../base/options.ts';
import { connectionOption } from './config/index.ts';

export const WAY_IN = 'Give Berth a database of its own, and fill it with berth placement copy';

const strategy = option.choice(['keystone'], 'keystone', 'Berth always checks tokens, so noauth2 is refused.');

/** What a placement.conf has besides `[placement]`, `[keystone_authtoken]` and `[oslo_policy]`. */
export const placementOnlyOptions = {
  api: {
    auth_strategy: {
      ...strategy,
      parse(text: string, directory: string) {
        if (text !== 'noauth2') return strategy.parse(text, directory);
        throw new OperatorError(
          'noauth2 is not supported, as Berth always checks tokens. For a test, leave out this option and ' +
            "[keystone_authtoken], and log in to Berth's own identity service",
        );
      },
    },
  },
  placement_database: {
    connection: connectionOption(
      "With --placement-only, stands in for [database] connection. It must not be upstream Placement's own database.",
      `. ${WAY_IN}`,
    ),
  },
} satisfies OptionTable;

export const UPSTREAM_PLACEMENT = {
  table: 'resource_providers',
  refusal: `The database holds upstream Placement's tables, which Berth cannot use and has left alone. ${WAY_IN}.`,
};
