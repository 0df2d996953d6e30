import type { Fix } from '../../../src/rehearsal/index.ts';
import { Badge } from '../ui/marks.tsx';
import './fixes.css';

interface FixesProps {
  /** Least first. */
  readonly fixes: readonly Fix[];
  /** Whether changes to the cloud were looked for, beside those to the request. */
  readonly scope?: 'request' | 'cloud';
  readonly cutShort?: boolean;
  /** They are for a cloud that a what-if has changed. */
  readonly isSupposed?: boolean;
}

const NONE = {
  cloud: 'No small change to the request or to the cloud was found that would make it fit.',
  request: 'No small change to the request was found that would make it fit. An operator may be able to make room.',
};

const changesCloud = ({ changes }: Fix): boolean => changes.some((change) => 'host' in change || 'server' in change);

/** The smallest changes that would make a request fit. */
export const Fixes = ({ fixes, scope = 'cloud', cutShort, isSupposed }: FixesProps) => (
  <div className="fixes">
    {fixes.length === 0 ? (
      <p>{NONE[scope]}</p>
    ) : (
      <>
        <ol aria-label="Fixes">
          {fixes.map((fix, at) => (
            <li key={at}>
              <span>
                {fix.summary} {changesCloud(fix) && <Badge tone="warn">Changes the cloud</Badge>}
              </span>
            </li>
          ))}
        </ol>
        <small className="muted">
          {fixes.length > 1 ? 'Any one is enough. Each' : 'It'} was checked by scheduling again
          {isSupposed ? ', with the changes that are supposed' : ', on the cloud as it is now'}.
        </small>
      </>
    )}
    {cutShort && <small className="muted">The search was cut short, so it may have missed a fix.</small>}
  </div>
);
