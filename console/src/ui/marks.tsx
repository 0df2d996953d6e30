import type { ReactNode } from 'react';
import { duration, percent, sentenceCase, timeOf } from './format.ts';
import { useNow } from './timers.ts';

export type Tone = 'neutral' | 'good' | 'warn' | 'bad' | 'info';

export const Badge = ({ tone = 'neutral', children }: { readonly tone?: Tone; readonly children: ReactNode }) => (
  <span className={`badge tone-${tone}`}>{children}</span>
);

export const Simulated = () => <span className="badge simulated">Simulated</span>;

const TONES: readonly (readonly [RegExp, Tone])[] = [
  [/error|fail|stuck|^down$/, 'bad'],
  [/^(active|available|up|enabled|done|placed|finished|confirmed|power on)$/, 'good'],
  [/^(verify_resize|disabled|degraded|maintenance|unknown)$/, 'warn'],
  [/ing$|^(build|rebuild|resize|revert_resize|reboot|hard_reboot|wait call-back)$/, 'info'],
];

/** Any service's status, in words and in colour. */
export function Status({ value, tone }: { readonly value: string; readonly tone?: Tone }) {
  const usual = TONES.find(([pattern]) => pattern.test(value.toLowerCase()))?.[1];
  return <span className={`badge status tone-${tone ?? usual ?? 'neutral'}`}>{sentenceCase(value)}</span>;
}

interface MeterProps {
  /** For screen readers. */
  readonly label: string;
  readonly used: number;
  readonly total: number;
  /** Beside the bar. The default is the percentage. */
  readonly children?: ReactNode;
}

export function Meter({ label, used, total, children }: MeterProps) {
  const share = total > 0 ? used / total : 0;
  return (
    <span className="meter">
      <meter aria-label={label} value={Math.min(share, 1)} low={0.8} high={0.95} optimum={0} />
      <span className="meter-text">{children ?? percent(share)}</span>
    </span>
  );
}

/** How long ago, with the exact time on hover. */
export function Ago({ at }: { readonly at: string }) {
  const time = new Date(timeOf(at));
  const age = useNow(15_000) - time.getTime();
  return (
    <time className="nowrap" dateTime={time.toISOString()} title={time.toLocaleString()}>
      {age < 60_000 ? 'just now' : `${duration(age)} ago`}
    </time>
  );
}
