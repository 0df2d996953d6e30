import type { Clock } from '../../../base/clock.ts';
import { OperatorError } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import type { Settings } from '../../../base/options.ts';
import { didYouMean } from '../../../base/text.ts';
import type { Provider, RouterDriver } from '../model/router-driver.ts';
import { BUILT_INS, type BuiltInKind } from './built-ins.ts';
import { loadDriverModule } from './driver-module.ts';
import type { providerOptions } from './options.ts';
import type { DriverSource } from './provider-lines.ts';
import { webhookDriver } from './webhook.ts';

export { providerOptions } from './options.ts';

export interface ProviderDeps {
  readonly settings: Settings<typeof providerOptions>;
  readonly log: Log;
  readonly clock: Clock;
}

type Named = Pick<Provider, 'name' | 'driverString'>;

const displaces = (a: Named, b: Named): boolean => a.name === b.name || a.driverString === b.driverString;

function openWebhook(deps: ProviderDeps, provider: string, section: string): RouterDriver {
  const sections = deps.settings['webhook:NAME'];
  const settings = sections.get(section);
  if (settings) return webhookDriver(section, settings, deps);
  const cause = `the provider ${provider} needs a section [webhook:${section}] with url and token.`;
  throw new OperatorError(`[service_providers] service_provider: ${cause}${didYouMean(section, sections.keys())}`);
}

/** The configured providers in their order, then the built-ins that none of them displaces. */
export async function loadProviders(
  deps: ProviderDeps,
  builtIn: (kind: BuiltInKind) => RouterDriver,
): Promise<Provider[]> {
  const { settings, log } = deps;
  const unusedSections = new Set(settings['webhook:NAME'].keys());

  async function driverOf(provider: string, source: DriverSource): Promise<RouterDriver> {
    if (source.from === 'built-in') return builtIn(source.kind);
    if (source.from === 'module') return loadDriverModule(source.path);
    unusedSections.delete(source.section);
    return openWebhook(deps, provider, source.section);
  }

  const configured: Provider[] = [];
  for (const { serviceType, source, ...line } of settings.service_providers.service_provider) {
    if (source) {
      const isStandard = BUILT_INS.some((each) => displaces(line, each));
      configured.push({ ...line, isStandard, driver: await driverOf(line.name, source) });
    } else {
      log.warn({ serviceType, provider: line.name }, 'a service_provider is ignored, since Berth has no such service');
    }
  }
  for (const section of unusedSections) {
    log.warn({ section }, `[webhook:${section}] is ignored, since no service_provider has webhook.${section}`);
  }
  const kept = BUILT_INS.filter((each) => !configured.some((provider) => displaces(provider, each)));
  return [
    ...configured,
    ...kept.map(({ kind, ...named }) => ({ ...named, isDefault: false, isStandard: true, driver: builtIn(kind) })),
  ];
}
