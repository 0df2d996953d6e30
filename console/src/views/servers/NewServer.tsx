import { useState, type SubmitEvent } from 'react';
import { Link, useLocation } from 'wouter';
import { path } from '../../api/http.ts';
import { useAction, useApi } from '../../api/queries.ts';
import { useCan, useSession, type Named } from '../../api/session.ts';
import { SelectField, TextField } from '../../ui/fields.tsx';
import { Empty, Failure } from '../../ui/Loaded.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { Choice, FlavorChoice, type Choosing } from './choices.tsx';

const BLANK = { name: '', flavor: '', image: '', network: '', zone: '', key: '' };

type Draft = typeof BLANK;

const bodyOf = ({ name, flavor, image, network, zone, key }: Draft) => ({
  server: {
    name: name.trim(),
    flavorRef: flavor,
    imageRef: image,
    networks: network === 'none' ? network : [{ uuid: network }],
    availability_zone: zone || undefined,
    key_name: key || undefined,
  },
});

const optionOf = ({ id, name }: Named) => ({ value: id, label: name || id });

function ZoneChoice(choosing: Choosing) {
  const { data } = useApi<{ availabilityZoneInfo: { zoneName: string }[] }>({
    service: 'compute',
    path: '/os-availability-zone',
  });
  const zones = data?.availabilityZoneInfo.map(({ zoneName }) => zoneName) ?? [];
  return <SelectField {...choosing} label="Zone" none="Any" options={zones} />;
}

function Form() {
  const { project } = useSession();
  const [, navigate] = useLocation();
  const [draft, setDraft] = useState(BLANK);
  const field = (name: keyof Draft): Choosing => ({
    value: draft[name],
    onChange: (value) => setDraft({ ...draft, [name]: value }),
  });
  const create = useAction<Draft, { server: { id: string } }>(
    (given) => ({ service: 'compute', path: '/servers', body: bodyOf(given) }),
    ({ server }) => navigate(path`/servers/${server.id}`),
  );

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!create.isPending) create.mutate(draft);
  }
  return (
    <form className="stack" onSubmit={submit}>
      <TextField {...field('name')} label="Name" autoComplete="off" required />
      <FlavorChoice {...field('flavor')} />
      <Choice<{ images: Named[] }>
        {...field('image')}
        label="Image"
        call={{ service: 'image', path: '/images', query: { status: 'active', sort: 'name:asc' } }}
        optionsOf={({ images }) => images.map(optionOf)}
      />
      <Choice<{ networks: (Named & { project_id: string; shared: boolean })[] }>
        {...field('network')}
        label="Network"
        call={{
          service: 'network',
          path: '/networks',
          query: { sort_key: 'name', sort_dir: 'asc', fields: ['id', 'name', 'project_id', 'shared'] },
        }}
        optionsOf={({ networks }) => [
          ...networks.filter(({ project_id, shared }) => shared || project_id === project.id).map(optionOf),
          { value: 'none', label: 'No network' },
        ]}
      />
      <ZoneChoice {...field('zone')} />
      <Choice<{ keypairs: { keypair: { name: string } }[] }>
        {...field('key')}
        label="Key pair"
        none="None"
        call={{ service: 'compute', path: '/os-keypairs' }}
        optionsOf={({ keypairs }) => keypairs.map(({ keypair: { name } }) => ({ value: name, label: name }))}
      />
      <Failure error={create.error} />
      <div className="row end">
        <Link href="/servers" className="button">
          Cancel
        </Link>
        <button className="primary" aria-disabled={create.isPending}>
          Create
        </button>
      </div>
    </form>
  );
}

export function NewServer() {
  const { project } = useSession();
  const mayCreate = useCan('os_compute_api:servers:create');
  return (
    <Page
      title="Create a server"
      parent={{ href: '/servers', label: 'Servers' }}
      lead={`In project ${project.name}. Berth chooses the host, and says why.`}
    >
      <div className="new-server">
        <Card>{mayCreate ? <Form /> : <Empty title="Your roles do not allow creating servers." />}</Card>
      </div>
    </Page>
  );
}
