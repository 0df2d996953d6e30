import { path } from '../api/http.ts';
import { useApi } from '../api/queries.ts';
import { useCan, useSession, type Named } from '../api/session.ts';
import { useQueryParam } from './address.ts';
import { SelectField } from './fields.tsx';

/** An admin's choice between all projects and the one that is open. Others have no choice, and no field. */
export function useProjectFilter() {
  const { project } = useSession();
  const isAdmin = useCan('context_is_admin');
  const [chosen, choose] = useQueryParam('project');
  const options = [{ value: project.id, label: project.name }];
  return {
    /** Empty for all that the user may see. */
    id: isAdmin ? chosen : '',
    isAll: isAdmin && chosen === '',
    field: isAdmin && <SelectField label="Project" none="All" options={options} value={chosen} onChange={choose} />,
  };
}

/** A project that the user has no role in shows the start of its id. `lookUp` costs a request, so it is not for rows. */
export function ProjectName({ id, lookUp = false }: { readonly id: string; readonly lookUp?: boolean }) {
  const known = useSession().projects.find((project) => project.id === id);
  const asks = useCan('context_is_admin') && lookUp && !known;
  const { data } = useApi<{ project: Named }>(asks ? { service: 'identity', path: path`/projects/${id}` } : undefined);
  const name = (known ?? data?.project)?.name;
  return (
    <span className={name ? 'clip' : 'muted'} title={name ?? id}>
      {name ?? id.slice(0, 8)}
    </span>
  );
}
