export interface BuiltInKind {
  readonly ha: boolean;
  readonly distributed: boolean;
}

const PACKAGE = 'neutron.services.l3_router.service_providers';

/** In Neutron's order and with its driver strings, which operators type into profiles. */
export const BUILT_INS: readonly { name: string; driverString: string; kind: BuiltInKind }[] = [
  { name: 'dvrha', driverString: `${PACKAGE}.dvrha.DvrHaDriver`, kind: { ha: true, distributed: true } },
  { name: 'dvr', driverString: `${PACKAGE}.dvr.DvrDriver`, kind: { ha: false, distributed: true } },
  { name: 'ha', driverString: `${PACKAGE}.ha.HaDriver`, kind: { ha: true, distributed: false } },
  {
    name: 'single_node',
    driverString: `${PACKAGE}.single_node.SingleNodeDriver`,
    kind: { ha: false, distributed: false },
  },
];
