export interface DataPlaneTables {
  /** The fleet's simulated hosts, kept only while the data plane is real. */
  network_simulated_hosts: { host: string };
}

export const DATA_PLANE_MIGRATION = `
  alter table network_ports add column up_host ctext;
  create table network_simulated_hosts (host ctext primary key);
`;
