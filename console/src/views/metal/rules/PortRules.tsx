import { useId, useRef, useState } from 'react';
import type { LoadedRulesView, RuleCheckView, RulePlanView } from '../../../../../src/services/baremetal/index.ts';
import { useApi } from '../../../api/queries.ts';
import { counted } from '../../../ui/format.ts';
import { Empty, Failure, Loaded, Notice } from '../../../ui/Loaded.tsx';
import { Badge } from '../../../ui/marks.tsx';
import { Card, Page } from '../../../ui/Page.tsx';
import { useSettled } from '../../../ui/timers.ts';
import { Choices } from './Choices.tsx';
import { useDraft } from './draft.ts';
import { Editor, type EditorHandle, type Place, type Problem } from './Editor.tsx';
import { FileActions } from './FileActions.tsx';
import { Plan, verdictOf } from './Plan.tsx';
import { useQuestion } from './question.ts';
import './rules.css';

const EXAMPLE = `# An example to start from.
CUSTOM_BOND_OR_SINGLE:
  - action: group_and_attach_ports
    filter: port.is_port
    max_count: 2
  - action: attach_port
    filter: port.is_port
`;

/** Rules that passed the check. */
interface Sound {
  readonly text: string;
  readonly traits: readonly string[];
}

const problemsOf = (check: RuleCheckView): Problem[] =>
  check.valid ? check.warnings.map((warning) => ({ ...warning, tone: 'warn' })) : [{ ...check.error, tone: 'bad' }];

const placeOf = ({ line, column }: Place): string => `Line ${line ?? 1}, column ${column ?? 1}`;

/** Checks the text once typing pauses, and remembers the last that was sound. */
function useCheck(text: string) {
  const rules = useSettled(text);
  const answer = useApi<RuleCheckView>(
    { service: 'berth', path: '/port-rules/check', body: { rules } },
    { keepPrevious: true, once: true },
  );
  const [sound, setSound] = useState<Sound>();
  const fresh = answer.isPlaceholderData ? undefined : answer.data;
  if (fresh?.valid && sound?.text !== rules) setSound({ text: rules, traits: fresh.traits.map(({ name }) => name) });
  return { answer, sound, isCurrent: fresh !== undefined && rules === text };
}

function Findings({ check, onGoTo }: { readonly check: RuleCheckView; readonly onGoTo: (place: Place) => void }) {
  const problems = problemsOf(check);
  const rules = check.valid ? check.traits.reduce((sum, trait) => sum + trait.rules, 0) : 0;
  return (
    <ul>
      {check.valid && (
        <li>
          <Badge tone="good">Valid</Badge>
          <span className="muted">
            {counted(check.traits.length, 'trait')}, {counted(rules, 'rule')}, {counted(check.warning_count, 'warning')}
          </span>
        </li>
      )}
      {problems.map((problem, at) => (
        <li key={at}>
          <Badge tone={problem.tone}>{problem.tone === 'bad' ? 'Error' : 'Warning'}</Badge>
          <span>
            <button className="plain" onClick={() => onGoTo(problem)}>
              {placeOf(problem)}
            </button>
            : {problem.text}
          </span>
        </li>
      ))}
    </ul>
  );
}

interface TrialProps {
  readonly sound: Sound | undefined;
  readonly isBroken: boolean;
  readonly onGoTo: (place: Place) => void;
}

function Trial({ sound, isBroken, onGoTo }: TrialProps) {
  const question = useQuestion(sound?.traits[0]);
  const { traits, networks, resourceClass, lacksFlavor, isLoading } = question;
  const node = useSettled(question.node.trim(), 400);
  const body = {
    rules: sound?.text,
    traits,
    resource_class: resourceClass,
    ...(networks.length > 0 && { networks }),
    ...(node !== '' && { node }),
  };
  const call = sound && !lacksFlavor ? ({ service: 'berth', path: '/port-rules/plan', body } as const) : undefined;
  const answer = useApi<RulePlanView>(call, { keepPrevious: true, once: true });
  const plan = call && answer.data;
  const verdict = (
    <span role="status">
      {isBroken && plan && <Badge tone="warn">From the last valid text</Badge>}{' '}
      {plan && plan.total > 0 && <strong>{verdictOf(plan)}</strong>}
    </span>
  );
  let obstacle = isBroken && !sound && <Empty title="Mend the error to see a plan" />;
  if (lacksFlavor && !isLoading) obstacle = <Empty title="That is not one of the bare-metal flavors" />;
  return (
    <Card title="Plan" actions={verdict} flush>
      <Choices question={question} offered={sound?.traits ?? []} />
      <div className="card-body" aria-busy={answer.isFetching}>
        {obstacle || (
          <Loaded answer={answer}>
            {(data) => <Plan plan={data} onGoTo={onGoTo} onDraw={(name) => question.set({ node: [name] })} />}
          </Loaded>
        )}
      </div>
    </Card>
  );
}

function CloudNotice({ loaded: { enabled, rules, error } }: { readonly loaded: LoadedRulesView }) {
  if (error) {
    const place = error.line === null ? '' : ` (${placeOf(error).toLowerCase()})`;
    return (
      <Notice tone="warn">
        The cloud keeps its last good rules, as its file is now broken{place}: {error.text}
      </Notice>
    );
  }
  if (rules !== null) return null;
  const cause = enabled ? 'The cloud has no rule file' : 'Port rules are turned off in this cloud';
  return <Notice>{cause}, so it chooses NICs in the legacy order. You can still try rules here.</Notice>;
}

function Workbench({ loaded }: { readonly loaded: LoadedRulesView }) {
  const original = loaded.rules ?? EXAMPLE;
  const { text, setText, isEdited, isKept, isBehind } = useDraft(original);
  const { answer, sound, isCurrent } = useCheck(text);
  const { data: check } = answer;
  const editor = useRef<EditorHandle>(null);
  const findingsId = useId();
  const goTo = (place: Place) => editor.current?.goTo(place);
  const actions = <FileActions text={text} onDiscard={isEdited ? () => setText(original) : undefined} />;
  const title = isEdited ? 'Your draft' : loaded.rules === null ? 'An example' : 'Rules in force';
  return (
    <>
      <CloudNotice loaded={loaded} />
      {isBehind && <Notice tone="warn">The cloud’s rules have changed since you began this draft.</Notice>}
      {!isKept && <Notice tone="warn">This browser has no room for your draft. Download it before you leave.</Notice>}
      <div className="rules-bench">
        <Card title={title} actions={actions} flush>
          <Editor
            ref={editor}
            text={text}
            onChange={setText}
            problems={check && isCurrent ? problemsOf(check) : []}
            describedBy={findingsId}
          />
          <div id={findingsId} className="rules-findings" role="status">
            <Failure error={answer.error} retry={answer.refetch} />
            {check && <Findings check={check} onGoTo={goTo} />}
          </div>
        </Card>
        <Trial sound={sound} isBroken={check?.valid !== true && !answer.isPending} onGoTo={goTo} />
      </div>
    </>
  );
}

export default function PortRules() {
  const answer = useApi<LoadedRulesView>({ service: 'berth', path: '/port-rules' }, { poll: 15_000 });
  const lead =
    'Try which NICs would carry which networks, as if each node were free and had the traits. Nothing here changes the cloud.';
  return (
    <Page title="Port rules" lead={lead}>
      <Loaded answer={answer}>{(loaded) => <Workbench loaded={loaded} />}</Loaded>
    </Page>
  );
}
