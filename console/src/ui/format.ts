const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

export const count = (amount: number): string => whole.format(amount);

/** With at most one decimal place. */
export const decimal = (amount: number): string => brief.format(amount);

/** `3 hosts`, `1 host`. */
export const counted = (amount: number, one: string, many = `${one}s`): string =>
  `${count(amount)} ${amount === 1 ? one : many}`;

export const percent = (share: number): string => `${whole.format(share * 100)}%`;

const UNITS = ['MiB', 'GiB', 'TiB', 'PiB'];

export function mebibytes(amount: number): string {
  const step = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(Math.abs(amount), 1)) / 10));
  return `${brief.format(amount / 1024 ** step)} ${UNITS[step] ?? ''}`;
}

export const gibibytes = (amount: number): string => (amount === 0 ? '0 GiB' : mebibytes(amount * 1024));

export function duration(ms: number): string {
  if (ms < 1000) return `${count(ms)} ms`;
  if (ms < 60_000) return `${brief.format(ms / 1000)} s`;
  if (ms < 3_600_000) return `${count(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${count(ms / 3_600_000)} h` : `${count(ms / 86_400_000)} days`;
}

/** `VERIFY_RESIZE` becomes `Verify resize`. */
export function sentenceCase(code: string): string {
  const words = code.replaceAll(/[_-]/g, ' ').toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Some OpenStack APIs leave the zone out of a time that is in UTC. */
export const timeOf = (iso: string): number => Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(iso) ? iso : `${iso}Z`);
