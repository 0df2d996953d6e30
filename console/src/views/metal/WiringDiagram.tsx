import './wiring.css';

export interface Box {
  readonly name: string;
  readonly detail: string;
}

/** One NIC, or a bond of several, with the networks on it. */
export interface Lane {
  readonly nics: readonly Box[];
  readonly bond?: Box | undefined;
  readonly networks: readonly Box[];
  /** In place of networks. */
  readonly idle?: string;
}

/** The parts that are given, on one line. */
export const joined = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(' · ');

const listed = (boxes: readonly Box[]): string => new Intl.ListFormat('en').format(boxes.map(({ name }) => name));

function inWords({ nics, bond, networks }: Lane): string {
  const carrier = bond ? `A bond of ${listed(nics) || 'no NICs'}` : listed(nics);
  return `${carrier} carries ${listed(networks) || 'nothing'}.`;
}

const Boxes = ({ kind, boxes }: { readonly kind: string; readonly boxes: readonly Box[] }) => (
  <div className={`wiring-boxes ${kind}`}>
    {boxes.map(({ name, detail }, at) => (
      <div key={at} className="wiring-box">
        <strong title={name}>{name}</strong>
        {detail && <small title={detail}>{detail}</small>}
      </div>
    ))}
  </div>
);

/** The boxes of a column are equally high, so each wire's ends are known without measuring. */
function Wires({ from, to }: { readonly from: number; readonly to: number }) {
  const ends = (count: number) => Array.from({ length: count }, (_, at) => (at + 0.5) / count);
  const curves = ends(from).flatMap((left) => ends(to).map((right) => `M0 ${left}C.5 ${left} .5 ${right} 1 ${right}`));
  return (
    <div className="wiring-wires">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none">
        <path d={curves.join('')} />
      </svg>
    </div>
  );
}

function LaneRow({ lane: { nics, bond, networks, idle = 'Not in use' } }: { readonly lane: Lane }) {
  return (
    <div className={networks.length > 0 ? 'wiring-lane live' : 'wiring-lane'}>
      <Boxes kind="nics" boxes={nics} />
      {bond && <Wires from={nics.length} to={1} />}
      {bond && <Boxes kind="bond" boxes={[bond]} />}
      <Wires from={1} to={Math.max(networks.length, 1)} />
      {networks.length > 0 ? <Boxes kind="networks" boxes={networks} /> : <small className="wiring-idle">{idle}</small>}
    </div>
  );
}

export const WiringDiagram = ({ lanes }: { readonly lanes: readonly Lane[] }) => (
  <div className="wiring" role="img" aria-label={lanes.map(inWords).join(' ')}>
    <div className="wiring-lane wiring-head">
      <small>NICs</small>
      <small>Bonds</small>
      <small>Networks</small>
    </div>
    {lanes.map((lane, at) => (
      <LaneRow key={at} lane={lane} />
    ))}
  </div>
);
