import type { Clock } from '../../../../base/clock.ts';
import type { Log } from '../../../../base/log.ts';
import type { Settings } from '../../../../base/options.ts';
import type { BackendSource } from '../backend.ts';
import { ontapBackend } from './backend.ts';
import { connectFiler } from './filer.ts';
import { BACKEND_SECTION, checkedSection, ontapOptions } from './options.ts';

export { ontapOptions };

export interface OntapDeps {
  readonly settings: Settings<typeof ontapOptions>;
  readonly clock: Clock;
  readonly log: Log;
  readonly cloudId: string;
}

/** Throws an `OperatorError` for a section that cannot work. It contacts no filer. */
export function ontapBackends({ settings, clock, log, cloudId }: OntapDeps): BackendSource {
  const sections = settings[BACKEND_SECTION];
  const enabled = settings.DEFAULT.enabled_share_backends;
  for (const section of sections.keys()) {
    if (enabled.some((name) => name.toLowerCase() === section)) continue;
    log.warn({ section }, `[share_backend:${section}] is ignored, since it is not in enabled_share_backends`);
  }
  const opened = enabled.map((section) => {
    const options = checkedSection(section, sections.get(section.toLowerCase()));
    if (options.netapp_transport_type === 'http' || !options.netapp_ssl_cert_verify) {
      log.warn({ section }, `[${section}] sends its password to a filer whose identity is not checked`);
    }
    const filer = connectFiler(section, options, clock);
    return { filer, backend: ontapBackend({ section, options, filer, log, cloudId }) };
  });
  return {
    backends: () => Promise.resolve(opened.map(({ backend }) => backend)),
    async stop() {
      await Promise.all(opened.map(({ filer }) => filer.close()));
    },
  };
}
