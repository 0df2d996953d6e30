import { useState, type SubmitEvent } from 'react';
import { useSearchParams } from 'wouter';
import type { Call } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import type { Answer } from '../../ui/Loaded.tsx';

/** A form's values, before they are sent. */
export interface Draft {
  readonly values: URLSearchParams;
  readonly set: (changes: Readonly<Record<string, string | readonly string[]>>) => void;
  /** The props of one field. */
  readonly bind: (name: string) => { value: string; onChange: (value: string) => void };
}

interface Question<Body> {
  readonly draft: Draft;
  readonly submit: (event: SubmitEvent) => void;
  /** Absent until something is asked. */
  readonly answer: Answer<Body> | undefined;
}

/** What a table keeps in the address is no part of the question. */
const questionIn = (params: URLSearchParams): string =>
  new URLSearchParams([...params].filter(([name]) => !/marker$|^search$/.test(name))).toString();

/** An answer is costly, so a form asks only when it is sent, by putting its values in the address. */
export function useQuestion<Body>(initial: string, callFor: (asked: URLSearchParams) => Call): Question<Body> {
  const [params, setParams] = useSearchParams();
  const asked = questionIn(params);
  const [edit, setEdit] = useState<{ readonly of: string; readonly text: string }>();
  const values = new URLSearchParams(edit?.of === asked ? edit.text : asked || initial);
  const call = asked === '' ? undefined : callFor(new URLSearchParams(asked));
  const { data, error, isFetching, refetch } = useApi<Body>(call, { once: true });

  const set: Draft['set'] = (changes) => {
    const next = new URLSearchParams(values);
    for (const [name, value] of Object.entries(changes)) {
      next.delete(name);
      for (const each of [value].flat()) next.append(name, each);
    }
    setEdit({ of: asked, text: next.toString() });
  };
  const bind: Draft['bind'] = (name) => ({
    value: values.get(name) ?? '',
    onChange: (value) => set({ [name]: value === '' ? [] : value }),
  });
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const next = values.size > 0 ? values : new URLSearchParams(initial);
    if (JSON.stringify(callFor(next)) === JSON.stringify(call)) void refetch();
    else setParams(next);
    setEdit(undefined);
  }
  const answer = call && { data: isFetching ? undefined : data, error: isFetching ? null : error, refetch };
  return { draft: { values, set, bind }, submit, answer };
}

export const textIn = (values: URLSearchParams, name: string): string | undefined => {
  const text = values.get(name)?.trim();
  return text === '' ? undefined : text;
};

export const hostsIn = (values: URLSearchParams): string[] | undefined =>
  textIn(values, 'hosts')
    ?.split(/[\s,]+/)
    .filter(Boolean);
