// A plain textarea over a painted copy of its text, so that undo, selection, input methods and Tab are the browser's.
import { memo, useImperativeHandle, useRef, type Ref } from 'react';

export interface Place {
  readonly line: number | null;
  readonly column: number | null;
}

export interface Problem extends Place {
  readonly tone: 'bad' | 'warn';
  readonly text: string;
}

export interface EditorHandle {
  goTo(place: Place): void;
}

/** Splits a line into plain text, a comment, a key and quoted text, over and over. */
const TOKENS = /((?<!\S)#.*)|((?<![\w.'"-])[\w.]+(?=:(?:\s|$)))|('[^']*'|"[^"]*")/;
const TOKEN_CLASSES = [undefined, 'comment', 'key', 'quoted'];
/** What a mark covers: the word at its column, or else the rest of the line. */
const MARKED = /^(?:[\w.]+|.+|$)/;

function Mark({ text, problem: { column, tone } }: { readonly text: string; readonly problem: Problem }) {
  const start = (column ?? 1) - 1;
  return (
    <span className={`editor-mark tone-${tone}`}>
      <span>{text.slice(0, start)}</span>
      <mark>
        <span>{MARKED.exec(text.slice(start))?.[0].padEnd(1)}</span>
      </mark>
    </span>
  );
}

const Line = memo(({ text, problems = [] }: { readonly text: string; readonly problems?: readonly Problem[] }) => (
  <div className={problems[0] ? `editor-line troubled tone-${problems[0].tone}` : 'editor-line'}>
    {problems.map((problem, at) => (
      <Mark key={at} text={text} problem={problem} />
    ))}
    {text.split(TOKENS).map(
      (part, at) =>
        part && (
          <span key={at} className={TOKEN_CLASSES[at % 4]}>
            {part}
          </span>
        ),
    )}
  </div>
));

interface EditorProps {
  readonly ref: Ref<EditorHandle>;
  readonly text: string;
  readonly onChange: (text: string) => void;
  readonly problems: readonly Problem[];
  /** The id of what lists the problems. */
  readonly describedBy: string;
}

export function Editor({ ref, text, onChange, problems, describedBy }: EditorProps) {
  const area = useRef<HTMLTextAreaElement>(null);
  const paint = useRef<HTMLDivElement>(null);
  const lines = text.split('\n');
  const byLine = new Map<number | null, Problem[]>();
  for (const problem of problems) byLine.set(problem.line, [...(byLine.get(problem.line) ?? []), problem]);

  useImperativeHandle(ref, () => ({
    goTo({ line, column }) {
      const above = lines.slice(0, (line ?? 1) - 1);
      const offset = above.reduce((sum, { length }) => sum + length + 1, (column ?? 1) - 1);
      area.current?.focus({ preventScroll: true });
      area.current?.setSelectionRange(offset, offset);
      const row = paint.current?.children[above.length];
      (row?.querySelector('mark') ?? row?.lastElementChild)?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    },
  }));

  return (
    <div className="editor">
      <div className="editor-gutter" aria-hidden>
        {lines.map((_, at) => {
          const tone = byLine.get(at + 1)?.[0]?.tone;
          return (
            <div key={at} className={tone && `troubled tone-${tone}`}>
              {at + 1}
            </div>
          );
        })}
      </div>
      <div className="editor-text">
        <div ref={paint} className="editor-paint" aria-hidden>
          {lines.map((line, at) => (
            <Line key={at} text={line} problems={byLine.get(at + 1)} />
          ))}
        </div>
        <textarea
          ref={area}
          aria-label="Rule file"
          aria-describedby={describedBy}
          aria-invalid={problems.some(({ tone }) => tone === 'bad')}
          wrap="off"
          spellCheck={false}
          autoCapitalize="off"
          autoCorrect="off"
          value={text}
          onChange={({ target }) => onChange(target.value)}
        />
      </div>
    </div>
  );
}
