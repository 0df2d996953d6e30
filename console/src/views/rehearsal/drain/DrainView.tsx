import type { DrainPreview } from '../../../../../src/drain/plan/preview.ts';
import { Empty } from '../../../ui/Loaded.tsx';
import { Page } from '../../../ui/Page.tsx';
import { Bench } from '../parts.tsx';
import { useQuestion } from '../question.ts';
import { DrainForm, drainCall } from './DrainForm.tsx';
import { Preview } from './Preview.tsx';

const EMPTY = (
  <Empty title="Choose the hosts to empty">
    The plan says where each server would go, and why any cannot move. Planning changes nothing.
  </Empty>
);

export default function DrainView() {
  const { draft, submit, answer } = useQuestion<DrainPreview>('cell=', drainCall);
  return (
    <Page title="Drain" lead="Plan the moves that empty some hosts, and see the cloud before and after.">
      <Bench form={<DrainForm draft={draft} />} action="Make a plan" submit={submit} answer={answer} empty={EMPTY}>
        {(preview) => <Preview preview={preview} />}
      </Bench>
    </Page>
  );
}
