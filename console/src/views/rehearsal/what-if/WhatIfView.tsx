import { Link } from 'wouter';
import type { WhatIfReport } from '../../../../../src/app/rehearsal/what-if.ts';
import { Empty } from '../../../ui/Loaded.tsx';
import { Page } from '../../../ui/Page.tsx';
import { Bench } from '../parts.tsx';
import { useQuestion } from '../question.ts';
import { Report } from './Report.tsx';
import { WhatIfForm, whatIfCall } from './WhatIfForm.tsx';

const EVERY_FLAVOR = 'flavor=';

export default function WhatIfView() {
  const { draft, submit, answer } = useQuestion<WhatIfReport>(EVERY_FLAVOR, whatIfCall);
  const empty = (
    <Empty title="Ask about servers, a change, or both">
      The real scheduler answers, on a copy of the cloud. To begin, see{' '}
      <Link href={`/what-if?${EVERY_FLAVOR}`}>how many of each flavor fit</Link>.
    </Empty>
  );
  return (
    <Page title="What if" lead="See where servers would land, and how many more fit, without changing anything.">
      <Bench form={<WhatIfForm draft={draft} />} action="Ask" submit={submit} answer={answer} empty={empty}>
        {(report) => <Report report={report} />}
      </Bench>
    </Page>
  );
}
